#pragma once

#include "extender/monitor/meters.h"
#include "extender/sync/loop_context.h"

namespace slicepack {

// Carries out the Scheduler's ReservationTasks, in the background and in their order. Thread-safe.
class Evictor {
 public:
  Evictor(SchedulerState& state, LoopContext context, Meters& meters)
      : state_(state), context_(context), meters_(meters) {}

  // Call once, when the ledger is complete.
  void Start() { ticks_.Start(); }

 private:
  void TakeTasks();
  void Run(const ReservationTask& task);
  // Returns whether all of the victims were evicted.
  bool Evict(const ReservationTask& task);
  bool IsLive(const ReservationTask& task) const;
  // A dry run tests each victim alone; this finds one that the set as a whole has no budget for.
  const PodCore* FindOverBudget(const ReservationTask& task);
  // Returns whether the victim is evicted, or was gone already. A refusal fails the reservation.
  bool EvictOne(const ReservationTask& task, const Booking& victim, Eviction mode);
  void Store(const ReservationTask& task);
  void ReportVictim(const ReservationTask& task, const Booking& victim);

  SchedulerState& state_;
  const LoopContext context_;
  Meters& meters_;
  // One thread, so that a claim's withdrawal never overtakes it, and budgets are checked in
  // turn.
  WorkQueue queue_{1, context_.time};
  PeriodicTask ticks_{
      context_.time, {"preempt", std::chrono::milliseconds(200)}, [this] { TakeTasks(); }};
};

}  // namespace slicepack
