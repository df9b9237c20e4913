// Fragmentation gradient descent: Weng et al., "Beware of Fragmentation", USENIX ATC 2023.
//
// The *typical* pods are the most frequent shapes, up to 95% of all pods. A node's fragmentation is
// the free GPU share that a typical pod could not use: all of it if the pod cannot run there or
// needs no GPU, and otherwise the leftovers that are too small. The placement that raises it least
// wins, in the paper's whole scores of 0 to 100.
//
// The paper knows the workload beforehand. Without Foresee, this learns from the latest pods.
#pragma once

#include <memory>

#include "policies/scoring/policy.h"

namespace slicepack {

std::unique_ptr<Policy> MakeFgd();

}  // namespace slicepack
