#pragma once

#include <string>
#include <vector>

#include "formats/cluster_view.h"

namespace slicepack {

// For a terminal: a row for each GPU and MIG slice with a usage bar and its pods, then the totals
// and the warnings.
std::string RenderGpuMap(const std::vector<NodeView>& nodes);

}  // namespace slicepack
