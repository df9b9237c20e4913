// The command `defrag`: it chooses the aim of the plan, and adds what its user should know.
#pragma once

#include <string>

#include "policies/planning/defrag/defrag_plan.h"
#include "simulations/engine/experiment.h"
#include "simulations/input/inputs.h"

namespace slicepack {

struct DefragOptions {
  int max_moves = kNoLimit;
  bool moves_unchecked = false;  // Also pods whose move may fail or lose data.
  std::string for_pod;           // NAMESPACE/NAME. If set, the aim is room for it.
};

// Throws Error if `for_pod` is no pending pod.
DefragPlan PlanDefrag(Inputs inputs, const Experiment& experiment, const DefragOptions& options);

}  // namespace slicepack
