#pragma once

#include "formats/codec/json.h"
#include "model/kubernetes/disruption_budget.h"

namespace slicepack {

// Reads a PodDisruptionBudget, or throws Error. As for the Eviction API, one whose status is behind
// its spec allows nothing.
DisruptionBudget ReadBudget(const Json& object);

}  // namespace slicepack
