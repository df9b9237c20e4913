#pragma once

#include "extender/sync/loop_context.h"

namespace slicepack {

// Lets time pass for the Scheduler, so that holds and reservations expire, and makes kube-scheduler
// try again the pods that may now fit: at most 20 a second, and at once all the members of a
// gang that may start. Thread-safe.
class Waker {
 public:
  Waker(SchedulerState& state, LoopContext context) : state_(state), context_(context) {}

  // Call once, when the ledger is complete.
  void Start() { ticks_.Start(); }

 private:
  void Tick();
  // Returns false if another try may help.
  bool Wake(const Pod& pod);

  SchedulerState& state_;
  const LoopContext context_;
  // Retries have a queue of their own, so that pods which cannot be changed hold up no others.
  WorkQueue retries_{1, context_.time};
  WorkQueue wakes_{4, context_.time};
  PeriodicTask ticks_{
      context_.time, {"wake pods", std::chrono::milliseconds(200)}, [this] { Tick(); }};
};

}  // namespace slicepack
