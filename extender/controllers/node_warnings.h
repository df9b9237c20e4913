#pragma once

#include <string>
#include <vector>
#include "extender/sync/loop_context.h"

namespace slicepack {

// Reports what is wrong with a node's description or its bookings, once for each new problem. It
// works in the background, and only while this replica leads.
class NodeWarnings {
 public:
  NodeWarnings(SchedulerState& state, LoopContext context) : state_(state), context_(context) {}

  // Call once, when the ledger is complete.
  void Start() { ticks_.Start(); }

 private:
  void Tick();
  void ReportOn(const std::string& node);

  SchedulerState& state_;
  const LoopContext context_;
  StringMap<std::vector<std::string>> reported_;  // By node.
  Time took_over_ = context_.time.Now();
  PeriodicTask ticks_{
      context_.time, {"check the nodes", std::chrono::milliseconds(200)}, [this] { Tick(); }};
};

}  // namespace slicepack
