// The documents of docs/capacity.md.
#pragma once

#include <string>
#include <vector>

#include "policies/planning/mig/mig_plan.h"
#include "simulations/capacity/defrag.h"
#include "simulations/capacity/size/size.h"

namespace slicepack {

// What every plan's document also says.
struct PlanContext {
  std::string policy;
  std::vector<std::string> warnings;  // Of the input, and then of the plan.
};

std::string PlanAsJson(const SizePlan& plan, const PlanContext& context);
std::string PlanAsJson(const DefragPlan& plan, const PlanContext& context);
std::string PlanAsJson(const MigPlan& plan, const PlanContext& context);

}  // namespace slicepack
