#include "formats/discovery/discovery.h"

#include "formats/codec/json.h"

namespace slicepack {

Maintenance MaintenanceOf(const Labels& labels) {
  // The driver manager and the MIG manager stop the device plugin by changing this one.
  const std::string_view plugin = ValueIn(labels, "nvidia.com/gpu.deploy.device-plugin");
  const std::string_view upgrade = ValueIn(labels, "nvidia.com/gpu-driver-upgrade-state");
  const std::string_view mig = ValueIn(labels, "nvidia.com/mig.config.state");

  if (plugin.ends_with("paused-for-driver-upgrade") || upgrade == "pod-deletion-required" ||
      upgrade == "drain-required" || upgrade == "pod-restart-required") {
    return Maintenance::kDriverRemoval;
  }
  // Every node gets upgrade-required at once, and then waits for its turn.
  if (!upgrade.empty() && upgrade != "upgrade-required" && upgrade != "upgrade-done") {
    return Maintenance::kDriverUpgrade;
  }
  if (plugin.ends_with("paused-for-mig-change") || mig == "pending" || mig == "rebooting") {
    return Maintenance::kMigChange;
  }
  return Maintenance::kNone;
}

std::string_view DescribeMaintenance(Maintenance maintenance) {
  switch (maintenance) {
    case Maintenance::kNone:
      break;
    case Maintenance::kDriverUpgrade:
    case Maintenance::kDriverRemoval:
      return "the GPU Operator is upgrading the driver";
    case Maintenance::kMigChange:
      return "the GPU Operator is changing the MIG layout";
  }
  return {};
}

}  // namespace slicepack
