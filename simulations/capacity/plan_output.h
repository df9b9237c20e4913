// Plans as text for a terminal, and as the documents of docs/capacity.md.
#pragma once

#include <string>

#include <vector>
#include "simulations/capacity/plans.h"
#include "simulations/capacity/size/size.h"

namespace slicepack {

inline constexpr double kHoursPerMonth = 730;

std::string Describe(Obstacle obstacle);

// What is said with every plan.
struct PlanContext {
  std::string policy;
  std::vector<std::string> warnings;  // Of the input, and then of the plan.
};

std::string PlanAsText(const SizePlan& plan, const PlanContext& context);
std::string PlanAsText(const DefragPlan& plan, const PlanContext& context);
// The mig-parted configuration is shown too, unless it was written to `config_file`.
std::string PlanAsText(const MigPlan& plan, const PlanContext& context,
                       const std::string& config_file);

std::string PlanAsJson(const SizePlan& plan, const PlanContext& context);
std::string PlanAsJson(const DefragPlan& plan, const PlanContext& context);
std::string PlanAsJson(const MigPlan& plan, const PlanContext& context);

}  // namespace slicepack
