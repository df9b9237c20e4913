#include "model/usage.h"

#include <algorithm>
#include <tuple>

namespace slicepack {

Usage::Usage(const Node& node) : devices_(node.devices.size()), pools_(node.pools.size()) {
  const auto traits = [&](const Device& device) {
    const Gpu& gpu = node.gpus[device.gpu];
    return std::tie(device.fingerprint, device.pool, gpu.healthy, gpu.cordoned);
  };
  is_uniform_ = std::ranges::all_of(node.devices, [&](const Device& device) {
    return traits(device) == traits(node.devices[0]);
  });
}

bool Usage::Member::operator<(const Member& other) const {
  return std::tie(gpu, ns, group) < std::tie(other.gpu, other.ns, other.group);
}

bool Usage::HasGroupOf(const PodCore& pod, int gpu) const {
  return !pod.gpu.separate.empty() && std::ranges::any_of(members_, [&](const Member& member) {
    return member.gpu == gpu && member.group == pod.gpu.separate && member.ns == pod.ns;
  });
}

bool Usage::IsInConflict(const Node& node, int pool) const {
  return !node.pools[pool].is_certain() && pools_[pool].units > 0 && pools_[pool].pinned > 0;
}

bool Usage::IsOverbooked(const Node& node, int device) const {
  const Device& limits = node.devices[device];
  const Load& load = devices_[device];
  const Pool& pool = node.pools[limits.pool];
  const PoolUse& use = pools_[limits.pool];
  if (use.has_only_units()) {
    // A unit of less than a thousandth is booked as one, so such shares may add up to too much.
    return load.clients > pool.replicas || (pool.replicas <= kWholeGpu && load.milli > kWholeGpu);
  }
  const Mib total_mib = limits.is_mig() ? limits.usable_mib : node.gpus[limits.gpu].memory_mib;
  return load.milli > kWholeGpu || (total_mib > 0 && load.memory_mib > total_mib) ||
         (pool.is_certain() && use.units > pool.replicas);
}

void Usage::Apply(const Node& node, const Booking& booking, int sign) {
  const PodCore& pod = *booking.pod;
  host_.Add(pod.resources, sign);
  if (IsUnlocated(node, booking)) pods_anywhere_ += sign;
  if (booking.is_pinned() && !booking.is_stray()) pinned_pods_ += sign;
  for (const auto& [index, load] : CertainLoads(node, booking)) {
    devices_[index].Add(load, sign);
    if (pod.is_system()) system_.Add(load, sign);
    if (!pod.gpu.is_plugin()) pools_[node.devices[index].pool].pinned += sign;
    ApplyGroup(pod, node.devices[index].gpu, sign);
  }
  for (const PluginRequest& request : pod.gpu.plugin) ApplyUnits(node, pod, request, sign);
}

void Usage::ApplyUnits(const Node& node, const PodCore& pod, const PluginRequest& request,
                       int sign) {
  const int index = node.FindPool(request.resource);
  if (index < 0) {
    pods_anywhere_ += sign;
    return;
  }
  const Pool& pool = node.pools[index];
  const int before = pools_[index].units;
  const int after = pools_[index].units += sign * request.units;
  if (pod.gpu.states_amount()) pools_[index].sized += sign;
  if (pool.is_certain() || pool.devices.empty()) return;

  if (pod.is_system()) {
    system_.Add(LoadOfUnits(node.devices[pool.devices[0]], request.units, pool.replicas), sign);
  }
  std::vector<DeviceLoad> presumed;
  AppendPresumedLoads(node, pool, std::min(before, after), request.units, presumed);
  for (const auto& [device, load] : presumed) devices_[device].Add(load, sign);
  if (SharesCards(node, pool)) {
    for (const int device : pool.devices) ApplyGroup(pod, node.devices[device].gpu, sign);
  }
}

void Usage::ApplyGroup(const PodCore& pod, int gpu, int sign) {
  if (pod.gpu.separate.empty()) return;
  const Member member{gpu, pod.ns, pod.gpu.separate};
  const auto place = std::lower_bound(members_.begin(), members_.end(), member);
  if (sign > 0) {
    members_.insert(place, member);
  } else {
    members_.erase(place);
  }
}

bool SharesCards(const Node& node, const Pool& pool) {
  return pool.replicas > 1 || (!pool.devices.empty() && node.devices[pool.devices[0]].is_mig());
}

bool MayMeetPinnedPods(const Node& node, const Usage& usage, int pool) {
  const Pool& offer = node.pools[pool];
  if (usage.pools()[pool].pinned > 0) {
    // What looks like one card on a node that is not understood may be several.
    return !offer.is_certain() || node.is_in_doubt();
  }
  if (!usage.has_pinned_pods()) return false;
  if (offer.devices.empty() || offer.has_surplus()) return true;
  // Without the agent, nothing says which of several pools holds the card with a given index.
  return !node.has_inventory && node.pools.size() > 1 && !node.devices[offer.devices[0]].is_mig();
}

}  // namespace slicepack
