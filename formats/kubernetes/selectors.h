// Each function throws Error on an unknown operator.
#pragma once

#include <vector>

#include "formats/codec/json.h"
#include "model/kubernetes/node_selector.h"

namespace slicepack {

// The nodeSelector and required node affinity of a Pod's spec.
NodeSelector ReadNodeSelector(const Json& spec);

// A LabelSelector: its matchLabels and matchExpressions.
std::vector<Requirement> ReadLabelSelector(const Json& selector);

}  // namespace slicepack
