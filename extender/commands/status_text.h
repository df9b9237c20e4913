#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "extender/monitor/summary.h"
#include "formats/views/table.h"

namespace slicepack {

enum class Detail { kGpus, kNodes, kSummary };

struct StatusLook {
  std::optional<Detail> detail;  // If absent, it is the most that fits a few screens.
  bool wide = false;             // No list is cut short.
  Colors colors = Colors::kOff;
  std::string ns;  // If set, the nodes show only this namespace's pods.
  int64_t now_s = 0;
};

// Renders the nodes and then the summary, which comes last so that a terminal leaves it in view.
std::string RenderStatus(const std::vector<NodeView>& nodes, const Summary& summary,
                         const StatusLook& look);

}  // namespace slicepack
