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
  // Pods that were booked before the agent told of the driver's reserve were rightly booked.
  const Mib most_mib =
      limits.usable_mib + (limits.is_mig() ? 0 : node.gpus[limits.gpu].reserved_mib);
  return load.milli > kWholeGpu || load.clients > limits.max_clients ||
         (limits.usable_mib > 0 && load.memory_mib > most_mib);
}

void Usage::Apply(const Node& node, const Booking& booking, int sign) {
  const PodCore& pod = *booking.pod;
  host_.Add(pod.resources, sign);
  if (IsUnlocated(node, booking)) pods_anywhere_ += sign;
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
  if (pool.is_certain()) return;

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
  return pool.replicas > 1 || node.devices[pool.devices[0]].is_mig();
}

}  // namespace slicepack
