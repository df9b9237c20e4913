#include "formats/views/cluster_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/util/text.h"

namespace slicepack {
namespace {

void WarnOfPod(const Node& node, const Booking& booking, std::vector<std::string>& warnings) {
  const PodCore& pod = *booking.pod;
  if (booking.is_stray()) {
    warnings.push_back(
        fmt::format("pod {} asks for a GPU by annotation, but was bound without slicepack and has "
                    "none assigned",
                    pod.FullName()));
  }
  if (IsUnlocated(node, booking)) {
    warnings.push_back(fmt::format(
        "pod {} is booked by {} may be on any GPU; nothing more is placed here until that returns "
        "or the pod goes",
        pod.FullName(),
        IsUuid(booking.grants[0].device) ? "UUID, and without the agent's inventory"
                                         : "index, and without a label that counts the cards"));
    return;
  }
  for (const Grant& grant : booking.grants) {
    if (booking.is_pinned() && node.FindDevice(grant.device) < 0) {
      warnings.push_back(fmt::format("pod {} is booked on GPU {}, which the node no longer has",
                                     pod.FullName(), Quoted(grant.device)));
    }
  }
  for (const PluginRequest& request : pod.gpu.plugin) {
    // Where no GPU is advertised at all, the pod may have its own through DRA.
    if (node.FindPool(request.resource) < 0 && node.pinning != Pinning::kNoDevices) {
      warnings.push_back(
          fmt::format("pod {} holds {}, which the node no longer offers; until it goes, "
                      "no share of a GPU is booked here",
                      pod.FullName(), request.resource));
    }
  }
}

}  // namespace

std::vector<std::string> BookingWarnings(const NodeState& state) {
  const Node& node = state.node;
  const Usage usage = state.FirmUsage();
  std::vector<std::string> warnings;
  for (const Booking* booking : state.bookings) {
    if (booking->is_firm()) WarnOfPod(node, *booking, warnings);
  }
  for (int pool = 0; std::cmp_less(pool, node.pools.size()); ++pool) {
    if (usage.IsInConflict(node, pool)) {
      warnings.push_back(fmt::format(
          "pinned pods and pods that request {} share these GPUs, so a card may be overbooked; "
          "another scheduler placed some, and nothing more is placed here until one kind goes",
          node.pools[pool].resource));
    }
  }
  for (int device = 0; std::cmp_less(device, node.devices.size()); ++device) {
    if (usage.IsOverbooked(node, device) && !usage.IsInConflict(node, node.devices[device].pool)) {
      warnings.push_back(
          fmt::format("GPU {} is overbooked, and takes no more pods", node.devices[device].id));
    }
  }
  std::ranges::sort(warnings);
  return warnings;
}

}  // namespace slicepack
