#include "policies/fit.h"

#include <algorithm>
#include <utility>

namespace slicepack {
namespace {

Fit CheckTaints(const Node& node, const Pod& pod) {
  static const Taint kCordon{.key = "node.kubernetes.io/unschedulable"};
  if (node.cordoned && !Tolerates(pod.tolerations, kCordon)) return {Reason::kNodeCordoned};
  for (const Taint& taint : node.taints) {
    if (taint.effect != TaintEffect::kPreferNoSchedule && !Tolerates(pod.tolerations, taint)) {
      return {.reason = Reason::kTaint, .taint = &taint};
    }
  }
  return {};
}

// Whether the device could serve the request if it were empty.
Reason CheckSuitable(const Node& node, const Device& device, const GpuRequest& request) {
  const Gpu& gpu = node.gpus[device.gpu];
  if (!request.Accepts(gpu)) return Reason::kModel;
  if (request.memory_mib > device.usable_mib) {
    return device.usable_mib == 0 ? Reason::kMemoryUnknown : Reason::kCardTooSmall;
  }
  if (!gpu.healthy) return Reason::kUnhealthy;
  return gpu.cordoned ? Reason::kGpuCordoned : Reason::kFits;
}

// Where both amounts are short, names the one that the user wrote.
Reason CheckRoom(const Device& device, const Load& used, const Load& load,
                 const GpuRequest& request) {
  const bool lacks_share = used.milli + load.milli > kWholeGpu;
  const bool lacks_memory =
      device.usable_mib > 0 && used.memory_mib + load.memory_mib > device.usable_mib;
  if (lacks_memory && (!lacks_share || (request.share == 0 && request.memory_mib > 0))) {
    return Reason::kMemoryExhausted;
  }
  if (lacks_share) return Reason::kShareExhausted;
  return used.clients + load.clients > device.max_clients ? Reason::kClientsExhausted
                                                          : Reason::kFits;
}

Fit CheckPinned(const Node& node, const Usage& usage, const Pod& pod) {
  if (!pod.gpu.mig.empty()) return {Reason::kMigNeedsAgent};
  if (node.pinning != Pinning::kAllowed) return {Reason::kNotPinnable, node.pinning};
  int suitable = 0;
  int fitting = 0;
  Reason nearest = Reason::kNoGpus;
  for (int device = 0; std::cmp_less(device, node.devices.size()); ++device) {
    const Fit fit{CheckDevice(node, usage, pod, device)};
    if (fit.fits() && ++fitting == pod.gpu.count) return {};
    if (fit.is_resolvable()) ++suitable;
    nearest = std::max(nearest, fit.reason);
  }
  if (suitable > 0 && suitable < pod.gpu.count) return {Reason::kTooFewGpus};
  return {fitting > 0 ? Reason::kCountExhausted : nearest};
}

// The kubelet may hand out any device of the pool, so each must do.
Reason CheckPoolSuitable(const Node& node, const Pool& pool, const GpuRequest& gpu,
                         const PluginRequest& request) {
  if (request.most_per_container > pool.max_units_per_container ||
      request.units > pool.max_units_per_pod) {
    return Reason::kPluginWouldFail;
  }
  // What looks like one card on a node that is not understood may be several.
  if (gpu.states_amount() && (!pool.is_certain() || node.pinning == Pinning::kNotUnderstood)) {
    return Reason::kCardUncertain;
  }
  for (const int index : pool.devices) {
    const Reason reason = CheckSuitable(node, node.devices[index], gpu);
    // The plugin itself withholds unhealthy devices, which lowers allocatable.
    if (reason != Reason::kFits && reason != Reason::kUnhealthy) return reason;
  }
  if (gpu.states_amount() && pool.sharing == Sharing::kMps) {
    const Mib usable_mib = node.devices[pool.devices[0]].usable_mib;
    if (int64_t{gpu.share} * pool.replicas > int64_t{kWholeGpu} * request.units ||
        gpu.memory_mib > usable_mib * request.units / pool.replicas) {
      return Reason::kBeyondMpsLimit;
    }
  }
  if (request.units <= pool.allocatable) return Reason::kFits;
  return std::cmp_greater(request.units, pool.devices.size() * pool.replicas) ? Reason::kTooFewGpus
                                                                              : Reason::kUnhealthy;
}

Reason CheckPool(const Node& node, const Usage& usage, const Pod& pod,
                 const PluginRequest& request) {
  const int index = node.FindPool(request.resource);
  if (index < 0) return Reason::kNoSuchResource;
  const Pool& pool = node.pools[index];
  const PoolUse& use = usage.pools()[index];
  if (const Reason reason = CheckPoolSuitable(node, pool, pod.gpu, request);
      reason != Reason::kFits) {
    return reason;
  }
  if (usage.IsInConflict(node, index)) return Reason::kForeignPods;
  if (!pool.is_certain() && use.pinned > 0) return Reason::kPoolHasPinnedPods;
  if (use.units + request.units > pool.allocatable) {
    return pool.replicas > 1 ? Reason::kClientsExhausted : Reason::kUnitsExhausted;
  }
  if (std::ranges::any_of(pool.devices, [&](int device) {
        return usage.HasGroupOf(pod, node.devices[device].gpu);
      })) {
    return Reason::kSeparate;
  }
  if (!pool.is_certain()) return Reason::kFits;
  const Device& device = node.devices[pool.devices[0]];
  return CheckRoom(device, usage.devices()[pool.devices[0]],
                   pod.gpu.PluginLoad(device, pool, request.units), pod.gpu);
}

Fit CheckPlugin(const Node& node, const Usage& usage, const Pod& pod) {
  if (!node.takes_plugin_pods) return {Reason::kPinnedOnly};
  Reason farthest = Reason::kFits;
  for (const PluginRequest& request : pod.gpu.plugin) {
    farthest = std::min(farthest, CheckPool(node, usage, pod, request));
  }
  return {farthest};
}

}  // namespace

Reason CheckDevice(const Node& node, const Usage& usage, const Pod& pod, int device) {
  const Device& limits = node.devices[device];
  if (const Reason reason = CheckSuitable(node, limits, pod.gpu); reason != Reason::kFits) {
    return reason;
  }
  if (usage.orphans() > 0 || usage.IsInConflict(node, limits.pool)) return Reason::kForeignPods;
  if (usage.pools()[limits.pool].units > 0 && !node.pools[limits.pool].is_certain()) {
    return Reason::kPoolHasPluginPods;
  }
  if (usage.HasGroupOf(pod, limits.gpu)) return Reason::kSeparate;
  return CheckRoom(limits, usage.devices()[device], pod.gpu.PinnedLoad(limits), pod.gpu);
}

Fit CheckFit(const Node& node, const Usage& usage, const Pod& pod) {
  if (!pod.request_error.empty()) return {Reason::kBadRequest};
  if (const Fit fit = CheckTaints(node, pod); !fit.fits()) return fit;
  if (!pod.gpu.wants_gpu()) return {};
  if (node.devices.empty()) return {Reason::kNoGpus};
  return pod.gpu.is_plugin() ? CheckPlugin(node, usage, pod) : CheckPinned(node, usage, pod);
}

}  // namespace slicepack
