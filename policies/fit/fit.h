// What fits. The server and the simulator both decide with these functions.
#pragma once

#include "model/ledger.h"
#include "model/usage.h"
#include "policies/fit/reason.h"

namespace slicepack {

// Checks cordons, taints and GPUs. CPU and the like are kube-scheduler's to check.
Fit CheckGpuFit(const Node& node, const Usage& usage, const Pod& pod);

// The same, with the room that is kept for other pods: their GPUs, and their CPU and the like too,
// of which kube-scheduler knows nothing.
Fit CheckBesideReservations(const NodeState& state, const Pod& pod);

inline Fit CheckGpuFit(const NodeState& state, const Pod& pod) {
  return state.reserved == 0 ? CheckGpuFit(state.node, state.usage, pod)
                             : CheckBesideReservations(state, pod);
}

// These are the two parts of CheckGpuFit: the node's cordon and taints, and the GPU request.
Fit CheckTaints(const Node& node, const Pod& pod);
Fit CheckGpuRequest(const Node& node, const Usage& usage, const Pod& pod);

// Whether slicepack leaves the pod to kube-scheduler on this node, where it would otherwise not
// fit. kube-scheduler offers a node that advertises no GPU to a pod with a plain nvidia.com request
// only if it has found the GPUs through Dynamic Resource Allocation, and it then keeps their books.
bool MayBeServedByDra(const NodeState& state, const Pod& pod);

// Whether one device can be among those of a pinned pod.
Reason CheckDevice(const Node& node, const Usage& usage, const Pod& pod, int device);

// Replaces `loads` with what the pod would take from each such device.
void FindLoads(const Node& node, const Usage& usage, const Pod& pod,
               std::vector<DeviceLoad>& loads);

// What must leave a device, or a pool of several, before `load` or `units` of `pod` fit there. An
// amount of 0 or less is not short.
Load Shortfall(const Node& node, const Usage& usage, const Pod& pod, int device, const Load& load);
int UnitShortfall(const Node& node, const Usage& usage, const Pod& pod, int pool, int units);

// What kube-scheduler's own filters check, for when there is no kube-scheduler to ask: the node
// selector and required node affinity, then CPU, memory, the pod count and every other resource but
// GPUs. A resource that the pod does not request is not checked, even if the node has overdrawn it.
// Taints and cordons are CheckGpuFit's. Allocates nothing.
Fit CheckHostFit(const Node& node, const Usage& usage, const Pod& pod);

// Whether other pods leave enough of those resources. One of which the node has too little even
// when it is empty is not checked: kube-scheduler may have been told to ignore it.
bool HasHostRoom(const Node& node, const Usage& usage, const PodCore& pod);

}  // namespace slicepack
