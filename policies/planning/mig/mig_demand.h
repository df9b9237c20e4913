// Private to PlanCuts: from nodes and pods to a LayoutProblem, and from its answer to cuts.
#pragma once

#include <span>
#include <vector>

#include "policies/planning/mig/recut.h"

namespace slicepack {

struct WantedPods {
  const Pod* example = nullptr;
  int count = 0;
};

struct IdleCard {
  const NodeState* state = nullptr;  // Its usage is that of the pods that are there anyway.
  int gpu = 0;
  Cut cut;  // At present.
};

// A cut for each of `cards`. It reckons with the pods' selectors and taints, but not with how much
// CPU and memory several of them take together.
std::vector<Cut> ProposeCuts(std::span<const IdleCard> cards, std::span<const WantedPods> wanted,
                             const CutRules& rules);

}  // namespace slicepack
