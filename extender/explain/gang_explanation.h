// The part of an explanation document that is about the pod's gang.
#pragma once

#include "extender/explain/explanation.h"

namespace slicepack {

// Adds `gang`, and for a complete gang that lacks room, the `remedies` and `preemption` of all of
// it.
void AddGangForecast(const WaitingGang& gang, const Situation& situation, Json& document);

}  // namespace slicepack
