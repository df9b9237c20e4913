#pragma once

#include <functional>
#include <set>
#include <string>

#include "extender/scheduler/scheduler.h"
#include "extender/util/guarded.h"

namespace slicepack {

// The Scheduler and its ClusterCache, behind one lock. A part of the server that only reads is
// given a const reference. Thread-safe.
class SchedulerState {
 public:
  explicit SchedulerState(std::shared_ptr<const Scorer> scorer, SchedulerOptions options = {})
      : scheduler_(std::move(scorer), std::move(options)) {}

  Locked<ClusterCache> LockCache() { return {mutex_, scheduler_.cache()}; }
  Locked<const ClusterCache> LockCache() const { return {mutex_, scheduler_.cache()}; }
  Locked<Scheduler> LockScheduler() { return {mutex_, scheduler_}; }
  Locked<const Scheduler> LockScheduler() const { return {mutex_, scheduler_}; }

  // Visits the nodes in order of name. It holds the lock for one at a time, so that no filter call
  // waits for a pass over the cluster. `then`, if given, follows each visit without the lock.
  void WalkNodes(const std::function<void(const NodeState&)>& visit,
                 const std::function<void()>& then = nullptr) const;

  // Copies each node, with its pods, into the ledger that `into` returns, and then visits the copy
  // without the lock. A copy has no holds, and has at least the labels of `label_keys`.
  void CopyNodes(const std::set<std::string>& label_keys, const std::function<Ledger&()>& into,
                 const std::function<void(const NodeState&)>& visit = nullptr) const;

 private:
  mutable std::mutex mutex_;
  Scheduler scheduler_;
};

}  // namespace slicepack
