#include "formats/discovery/discovery.h"

#include <fmt/core.h>

#include <array>
#include <optional>
#include <utility>

#include "formats/codec/json.h"
#include "formats/discovery/steps.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

constexpr std::string_view kUpgradeStateLabel = "nvidia.com/gpu-driver-upgrade-state";

// Every node gets upgrade-required at once, and then waits for its turn.
constexpr auto kUpgradeStates = std::to_array<std::pair<std::string_view, Maintenance>>({
    {"", Maintenance::kNone},
    {"upgrade-required", Maintenance::kNone},
    {"node-maintenance-required", Maintenance::kDriverUpgrade},
    {"cordon-required", Maintenance::kDriverUpgrade},
    {"wait-for-jobs-required", Maintenance::kDriverUpgrade},
    {"pod-deletion-required", Maintenance::kDriverRemoval},
    {"drain-required", Maintenance::kDriverRemoval},
    {"pod-restart-required", Maintenance::kDriverRemoval},
    {"post-maintenance-required", Maintenance::kDriverUpgrade},
    {"validation-required", Maintenance::kDriverUpgrade},
    {"uncordon-required", Maintenance::kDriverUpgrade},
    {"upgrade-failed", Maintenance::kDriverUpgrade},
    {"upgrade-done", Maintenance::kNone},
});

// Empty if the state is unknown.
std::optional<Maintenance> UpgradeStepOf(const Labels& labels) {
  const std::string_view stated = ValueIn(labels, kUpgradeStateLabel);
  for (const auto& [state, step] : kUpgradeStates) {
    if (state == stated) return step;
  }
  return std::nullopt;
}

}  // namespace

void discovery::CheckUpgradeState(Evidence& evidence) {
  if (UpgradeStepOf(evidence.object().labels)) return;
  evidence.Doubt(fmt::format("the label {} is {}, an unknown state of an upgrade",
                             kUpgradeStateLabel, Quoted(evidence.Label(kUpgradeStateLabel))));
}

Maintenance MaintenanceOf(const Labels& labels) {
  // The driver manager and the MIG manager stop the device plugin by changing this one.
  const std::string_view plugin = ValueIn(labels, "nvidia.com/gpu.deploy.device-plugin");
  const Maintenance upgrade = UpgradeStepOf(labels).value_or(Maintenance::kNone);
  const std::string_view mig = ValueIn(labels, "nvidia.com/mig.config.state");

  if (plugin.ends_with("paused-for-driver-upgrade")) return Maintenance::kDriverRemoval;
  if (upgrade != Maintenance::kNone) return upgrade;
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
