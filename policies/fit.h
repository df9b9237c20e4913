// What fits. The server and the simulator both decide with these functions.
#pragma once

#include "model/ledger.h"
#include "policies/reason.h"

namespace slicepack {

// Cordons, taints and GPUs. CPU and the like are kube-scheduler's to check.
Fit CheckFit(const Node& node, const Usage& usage, const Pod& pod);

inline Fit CheckFit(const NodeState& state, const Pod& pod) {
  return CheckFit(state.node, state.usage, pod);
}

// Whether one device can be among those of a pinned pod.
Reason CheckDevice(const Node& node, const Usage& usage, const Pod& pod, int device);

}  // namespace slicepack
