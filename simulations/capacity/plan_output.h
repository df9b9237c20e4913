// Plans as text for a terminal, and as the documents of docs/capacity.md.
#pragma once

#include <string>

#include <vector>
#include "simulations/capacity/plans.h"
#include "simulations/capacity/size/size.h"

namespace slicepack {

inline constexpr double kHoursPerMonth = 730;

std::string Describe(Obstacle obstacle);

std::string PlanAsText(const SizePlan& plan, const std::string& policy);
std::string PlanAsText(const DefragPlan& plan, const std::string& policy);
// The mig-parted configuration is shown too, unless it was written to `config_file`.
std::string PlanAsText(const MigPlan& plan, const std::string& policy,
                       const std::string& config_file);

// What every plan's document also says.
struct PlanContext {
  std::string policy;
  std::vector<std::string> warnings;  // Of the input, and then of the plan.
};

std::string PlanAsJson(const SizePlan& plan, const PlanContext& context);
std::string PlanAsJson(const DefragPlan& plan, const PlanContext& context);
std::string PlanAsJson(const MigPlan& plan, const PlanContext& context);

}  // namespace slicepack
