#pragma once

#include "extender/commands/cluster_flags.h"

namespace slicepack {

// `slicepack drain`: cordons a node, or some of its cards, and evicts the pinned pods there.
void AddDrainCommand(CLI::App& app);

}  // namespace slicepack
