#include "policies/reservation/node_room.h"

#include <algorithm>
#include <tuple>

#include "model/eviction_rules.h"
#include "policies/fit/fit.h"

namespace slicepack {

bool HasRoom(const Node& node, const Usage& usage, const Pod& pod) {
  return HasHostRoom(node, usage, pod) && CheckGpuFit(node, usage, pod).fits();
}

bool HasReservedRoom(const Node& node, const Usage& usage, const Pod& pod,
                     const Booking& reservation) {
  const auto is_free = [&](const Grant& grant) {
    const int device = node.FindDevice(grant.device);
    return device >= 0 && CheckDevice(node, usage, pod, device) == Reason::kFits;
  };
  return HasRoom(node, usage, pod) &&
         (!pod.gpu.is_pinned() || std::ranges::all_of(reservation.grants, is_free));
}

int CountRoom(const Node& node, Usage usage, const std::shared_ptr<const Pod>& pod, int most) {
  std::vector<DeviceLoad> loads;
  int count = 0;
  while (count < most && HasRoom(node, usage, *pod) && ++count < most) {
    if (pod->gpu.is_pinned()) {
      // The emptiest devices, so that pods of several do not leave room on too few.
      FindLoads(node, usage, *pod, loads);
      std::ranges::stable_sort(
          loads, {}, [&](const DeviceLoad& one) { return usage.devices()[one.device].milli; });
      loads.resize(pod->gpu.count);
    }
    usage.Add(node, MakeBooking(pod, node, loads));
  }
  return count;
}

int64_t IdleMilli(const Node& node, const Usage& usage) {
  int64_t idle = 0;
  for (size_t i = 0; i < node.devices.size(); ++i) {
    const Device& device = node.devices[i];
    if (!TakesPods(node, device)) continue;
    idle += std::max(0, kWholeGpu - usage.devices()[i].milli) * device.part_of_gpu / kWholeGpu;
  }
  return idle;
}

void Blockers::Add(const Node& node, const Booking& booking) {
  pods.push_back(&booking);
  if (booking.leaves_s != 0) return;
  milli += MilliHeld(node, booking);
  ++running;
}

// It empties the node, and puts back each pod that leaves room: first those of the fullest devices,
// and the largest.
std::optional<Blockers> FindBlockers(const NodeState& state, const Pod& pod,
                                     const StringMap<int64_t>& stayers) {
  const Node& node = state.node;
  Usage usage = state.UnheldUsageFor(pod);
  using Weight = std::tuple<bool, Milli, int, int64_t, int64_t, int64_t, std::string_view>;
  std::vector<std::pair<Weight, const Booking*>> passing;
  for (const Booking* booking : state.bookings) {
    const PodCore& other = *booking->pod;
    if (!booking->is_firm() || stayers.contains(other.uid) ||
        (booking->leaves_s == 0 && !MayEvict(other, EvictionCause::kPreemption))) {
      continue;
    }
    const int device = booking->grants.empty() ? -1 : node.FindDevice(booking->grants[0].device);
    passing.emplace_back(
        Weight(booking->leaves_s == 0, device < 0 ? kWholeGpu : usage.devices()[device].milli,
               device, MilliHeld(node, *booking), other.resources.cpu_milli, booking->started_s,
               other.uid),
        booking);
  }
  for (const auto& [weight, booking] : passing) usage.Remove(node, *booking);
  if (!HasRoom(node, usage, pod)) return std::nullopt;
  std::ranges::sort(passing, std::greater());
  Blockers blockers;
  for (const auto& [weight, booking] : passing) {
    usage.Add(node, *booking);
    if (HasRoom(node, usage, pod)) continue;
    usage.Remove(node, *booking);
    blockers.Add(node, *booking);
  }
  return blockers;
}

}  // namespace slicepack
