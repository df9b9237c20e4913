#pragma once

#include <string>

namespace slicepack {

// The page at /. It holds no data: it asks its own server for v1/cluster and v1/summary.
std::string RenderDashboard();

}  // namespace slicepack
