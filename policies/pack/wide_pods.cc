#include "policies/pack/wide_pods.h"

#include <cmath>

namespace slicepack::pack {
namespace {

// Each one costs time at every node of every decision.
constexpr size_t kMostWideShapes = 24;
constexpr double kRoomWorthPerGpu = 0.2;
constexpr double kRoomPower = 2.5;
constexpr double kLookAhead = 100;
// A pod that spoils a node spoils it for as long as it runs: in a cluster that turns over, about
// this many arrivals for each device.
constexpr double kLifetimePerDevice = 2;
constexpr double kDrainWorthPerGpu = 4;

int NodesWithRoom(const Flow& flow, const Census& census) {
  int nodes = 0;
  for (const Census::Host& host : census.hosts) {
    if (host.empty < 2 || host.free_cpu_milli < flow.shape.cpu_milli ||
        host.free_memory_bytes < flow.shape.memory_bytes) {
      continue;
    }
    nodes += static_cast<int>(std::ranges::count_if(flow.legs, [&](const Flow::Leg& leg) {
      return host.kind == census.supplies[leg.kind].kind.key() && host.empty >= leg.portion.devices;
    }));
  }
  return nodes;
}

}  // namespace

std::vector<std::vector<WidePod>> PriceWidePods(std::span<const Flow> flows, const Census& census,
                                                double arrivals_left, double turnover) {
  const auto is_wide = [](const Flow::Leg& leg) {
    return leg.portion.devices > 1 && leg.portion.size == kWholeGpu;
  };
  std::vector<std::vector<WidePod>> by_kind(census.supplies.size());
  const double horizon =
      arrivals_left + kLookAhead + turnover * kLifetimePerDevice * census.Devices();
  size_t shapes = 0;
  for (const Flow& flow : flows) {
    if (std::ranges::none_of(flow.legs, is_wide)) continue;
    if (++shapes > kMostWideShapes) break;
    const double shortage =
        std::min(1.0, flow.frequency * horizon / (1 + NodesWithRoom(flow, census)));
    for (const Flow::Leg& leg : flow.legs) {
      if (!is_wide(leg)) continue;
      const double gpus = leg.portion.devices * census.supplies[leg.kind].kind.weight();
      by_kind[leg.kind].push_back(
          {.devices = leg.portion.devices,
           .cpu_milli = flow.shape.cpu_milli,
           .memory_bytes = flow.shape.memory_bytes,
           .room_worth = kRoomWorthPerGpu * gpus * std::pow(shortage, kRoomPower),
           .drain_worth = kDrainWorthPerGpu * turnover * gpus * flow.frequency});
    }
  }
  for (auto& pods : by_kind) std::ranges::stable_sort(pods, {}, &WidePod::devices);
  return by_kind;
}

}  // namespace slicepack::pack
