// What would make a pod fit. Each remedy is enough by itself, and has been tried.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "policies/preemption/victims.h"

namespace slicepack {

struct Remedy {
  enum class Kind {
    // Ask for `amount`, in the model's unit: the most that fits.
    kShare,
    kGpuMemory,
    kCount,
    kCpu,
    kHostMemory,
    // Leave out a condition.
    kAnyModel,
    kNoSeparate,
    kNoSelector,
    kResource,  // Ask for `amount` of the device plugin's resource in `names`.
    kTolerate,  // The taints in `names`.
    kUncordon,
    kUncordonGpus,  // Those in `names`.
    kDepartures,    // Of the pods in `names`. A priority above `amount` would preempt them.
    kAnotherNode,   // Like `node`, but empty.
  };

  Kind kind = Kind::kShare;
  const Node* node = nullptr;  // Where the pod would then fit.
  int64_t amount = 0;
  std::vector<std::string> names;
  bool is_drastic = false;  // The amount is less than half of what the pod asks for.
};

// For a pod that fits none of `nodes`. The most useful comes first.
std::vector<Remedy> FindRemedies(std::span<const NodeState* const> nodes, const Pod& pod,
                                 const VictimRules& rules);

// The victims that `pod` would choose, were it to preempt.
std::optional<Preemption> FindVictimsAnywhere(std::span<const NodeState* const> nodes,
                                              const Pod& pod, const VictimRules& rules);

}  // namespace slicepack
