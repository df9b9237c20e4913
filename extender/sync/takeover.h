#pragma once

#include <memory>
#include <vector>

#include "extender/sync/binder.h"
#include "extender/sync/loop_context.h"

namespace slicepack {

// Makes a new term safe to decide in: it fences every Binding that an earlier process, or the other
// replica, may have sent, and has the Scheduler wait for the watch to catch up. Thread-safe.
class Takeover {
 public:
  Takeover(SchedulerState& state, LoopContext context, Binder& binder)
      : state_(state), context_(context), binder_(binder) {}

  // Works in the background until the term is established, or over. kNoTerm stands the Scheduler
  // down.
  void Begin(Leadership::Term term);

 private:
  // Returns false if it must be tried again.
  bool Run(Leadership::Term term);
  void Fence(Leadership::Term term, const std::vector<std::shared_ptr<const Pod>>& pods,
             int64_t revision);

  SchedulerState& state_;
  const LoopContext context_;
  Binder& binder_;
  WorkQueue queue_{1, context_.time};
};

}  // namespace slicepack
