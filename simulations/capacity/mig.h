#pragma once

#include "policies/planning/mig/mig_plan.h"
#include "simulations/engine/experiment.h"
#include "simulations/input/inputs.h"

namespace slicepack {

// The command `mig-plan`: PlanCuts, with what the nodes' labels say of who may cut their cards.
MigPlan PlanMig(const Inputs& inputs, const Experiment& experiment);

}  // namespace slicepack
