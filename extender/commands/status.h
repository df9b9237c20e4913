#pragma once

#include "extender/commands/cluster_flags.h"

namespace slicepack {

// `slicepack status`: what is on each GPU, as a table or as the cluster document.
void AddStatusCommand(CLI::App& app);

}  // namespace slicepack
