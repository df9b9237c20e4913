#pragma once

#include <string>
#include <vector>

#include "formats/views/cluster_view.h"
#include "formats/views/table.h"

namespace slicepack {

// For a terminal: a row for each GPU and MIG slice with a usage bar and its pods, then the totals
// and the warnings.
std::string RenderGpuMap(const std::vector<NodeView>& nodes);

// These are the three parts of RenderGpuMap.
Table GpuTable(const std::vector<NodeView>& nodes);
std::string GpuTotals(const std::vector<NodeView>& nodes);
std::vector<std::string> WarningLines(const std::vector<NodeView>& nodes);

// A row for each node, with a character for each of its GPUs.
Table NodeTable(const std::vector<NodeView>& nodes);

// "[###.......] 31.6%": empty only when nothing is used, and full only when everything is.
std::string ShareBar(Milli milli);

}  // namespace slicepack
