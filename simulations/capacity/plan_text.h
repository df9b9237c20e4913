// Plans for a terminal.
#pragma once

#include <string>

#include "policies/planning/mig/mig_plan.h"
#include "simulations/capacity/defrag.h"
#include "simulations/capacity/size/size.h"

namespace slicepack {

inline constexpr double kHoursPerMonth = 730;

std::string Describe(Obstacle obstacle);

std::string PlanAsText(const SizePlan& plan, const std::string& policy);
std::string PlanAsText(const DefragPlan& plan, const std::string& policy);
// The mig-parted configuration is shown too, unless it was written to `config_file`.
std::string PlanAsText(const MigPlan& plan, const std::string& policy,
                       const std::string& config_file);

}  // namespace slicepack
