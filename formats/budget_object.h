#pragma once

#include "formats/json.h"
#include "model/budget.h"

namespace slicepack {

// Reads a PodDisruptionBudget, or throws Error. As for the Eviction API, one whose status is behind
// its spec allows nothing.
Budget ReadBudget(const Json& object);

}  // namespace slicepack
