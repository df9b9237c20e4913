// The plans of policies/planning, made from the simulator's input, with what their user should
// know.
#pragma once

#include <string>

#include "policies/planning/defrag/defrag_plan.h"
#include "policies/planning/mig/mig_plan.h"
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

// PlanCuts, with what the nodes' labels say of who may cut their cards.
MigPlan PlanMig(const Inputs& inputs, const Experiment& experiment);

}  // namespace slicepack
