#pragma once

#include <vector>

#include "formats/codec/json.h"
#include "model/kubernetes/taint.h"

namespace slicepack {

// Each takes the list from a Node's or Pod's spec, and throws Error on an unknown effect or
// operator.
std::vector<Taint> ReadTaints(const Json& list);
std::vector<Toleration> ReadTolerations(const Json& list);

}  // namespace slicepack
