#include "policies/scoring/baselines/baselines.h"

#include <cmath>

#include "model/util/hash.h"

namespace slicepack {

double Spread::Cost(const Node& node, const Usage& usage, const Pod& pod,
                    std::span<const DeviceLoad> loads) const {
  const auto fullness = [&](int64_t Resources::*amount) {
    const auto total = static_cast<double>(node.allocatable.*amount);
    return total == 0 ? 1
                      : static_cast<double>(usage.host().*amount + pod.resources.*amount) / total;
  };
  const double cpu = fullness(&Resources::cpu_milli);
  const double memory = fullness(&Resources::memory_bytes);
  double cost = (cpu + memory) / 2 + std::abs(cpu - memory) / 2;
  for (const DeviceLoad& device_load : loads) {
    cost += usage.devices()[device_load.device].milli / double{kWholeGpu};
  }
  return cost;
}

double RandomFit::Cost(const Node& node, const Usage& /*usage*/, const Pod& pod,
                       std::span<const DeviceLoad> loads) const {
  // The device only breaks the tie within a node, so that large nodes are no likelier.
  const uint64_t of_node = HashOf(seed_, pod.uid, node.name);
  const uint64_t of_device = HashOf(of_node, loads.empty() ? 0 : loads.back().device);
  return static_cast<double>(of_node % kDraws * kDraws + of_device % kDraws);
}

double RandomFit::LeastCost(const Node& node, const Pod& pod) const {
  return static_cast<double>(HashOf(seed_, pod.uid, node.name) % kDraws * kDraws);
}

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
