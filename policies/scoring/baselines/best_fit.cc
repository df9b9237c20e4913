#include "policies/scoring/baselines/best_fit.h"

namespace slicepack {

double BestFit::Cost(const Node& node, const Usage& usage, const Pod& pod,
                     std::span<const DeviceLoad> loads) const {
  constexpr double kCoresPerGpu = 16;
  int64_t free_millionths = 0;
  for (size_t i = 0; i < node.devices.size(); ++i) {
    free_millionths += int64_t{kWholeGpu - usage.devices()[i].milli} * node.devices[i].part_of_gpu;
  }
  for (const auto& [device, load] : loads) {
    free_millionths -= int64_t{load.milli} * node.devices[device].part_of_gpu;
  }
  const int64_t free_cpu_milli =
      node.allocatable.cpu_milli - usage.host().cpu_milli - pod.resources.cpu_milli;
  return static_cast<double>(free_millionths) / 1e6 +
         static_cast<double>(free_cpu_milli) / 1e3 / kCoresPerGpu;
}

}  // namespace slicepack
