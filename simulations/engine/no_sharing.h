#pragma once

#include "simulations/input/inputs.h"

namespace slicepack {

// The same cluster and pods, but every pod has whole cards to itself: no time-slicing, MPS or MIG.
// Each pod still books only the share that it asked for, so the rest of its card shows as waste.
// A running pod stays on its node while the node has cards for it, and else becomes pending. So a
// run starts as near to the input as it can, and gains nothing from being packed afresh.
Inputs WithoutSharing(const Inputs& inputs);

}  // namespace slicepack
