#include "extender/controllers/node_warnings.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "formats/views/cluster_view.h"

namespace slicepack {

void NodeWarnings::Tick() {
  // In an idle cluster, the watch may have no event with which to show that it has caught up.
  constexpr auto kCatchUpPatience = std::chrono::seconds(10);
  // The changes keep until this replica leads, and may send Events.
  if (context_.leadership.Leading() == Leadership::kNoTerm) {
    took_over_ = context_.time.Now();
    return;
  }
  // A fence can show a pod bound before the watch shows that the card's last user has gone.
  if (!state_.LockScheduler()->IsCaughtUp() && context_.time.Now() < took_over_ + kCatchUpPatience)
    return;
  const StringSet changed = state_.LockCache()->TakeChangedNodes();
  for (const std::string& node : changed) ReportOn(node);
}

void NodeWarnings::ReportOn(const std::string& node) {
  std::vector<std::string> of_labels;
  std::vector<std::string> warnings;
  {
    const auto cache = state_.LockCache();
    if (const NodeState* state = cache->ledger().FindNode(node)) {
      of_labels = state->node.warnings;
      warnings = BookingWarnings(*state);
    }
  }
  std::vector<std::string>& reported = reported_[node];
  const auto is_new = [&](const std::string& warning) {
    return std::ranges::find(reported, warning) == reported.end();
  };
  for (const std::string& warning : warnings) {
    // kubectl finds a node's Events by its name in the place of its UID, as the kubelet writes
    // them.
    if (is_new(warning)) context_.events.Warn({"Node", "", node, node}, "GpuAccounting", warning);
  }
  for (const std::string& warning : of_labels) {
    if (is_new(warning)) spdlog::warn("Node {}: {}", node, warning);
    warnings.push_back(warning);
  }
  reported = std::move(warnings);
  if (reported.empty()) reported_.erase(node);
}

}  // namespace slicepack
