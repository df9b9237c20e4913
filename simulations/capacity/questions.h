// The commands size, defrag and mig-plan, once their flags are parsed. Each returns what to print,
// and throws Error.
#pragma once

#include <string>

#include "simulations/capacity/plans.h"
#include "simulations/commands.h"

namespace slicepack {

std::string SizeCommand(const StudyFlags& flags);
std::string DefragCommand(const StudyFlags& flags, const DefragOptions& options);
// Writes `config_file` unless that is empty, or nothing changes.
std::string MigPlanCommand(const StudyFlags& flags, const std::string& config_file);

}  // namespace slicepack
