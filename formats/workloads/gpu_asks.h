#pragma once

#include "formats/codec/json.h"

namespace slicepack {

// How many times `value`, a part of an object of any kind, seems to ask for GPUs: in limits or
// requests, with one of slicepack's annotations, or under a key such as `gpu`. It is a guess, for
// warning of what is not read.
int CountGpuAsks(const Json& value);

}  // namespace slicepack
