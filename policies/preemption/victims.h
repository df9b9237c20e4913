// Whom to evict so that a pod fits.
//
// Victims have a lower priority than the pod, are no system, DaemonSet or static pods, and stay
// within their disruption budgets. The set makes the pod fit, and has no pod to spare. Of such sets
// the one with the lowest top priority wins, then the smallest, then the one whose oldest pod is
// youngest.
//
// Holds count as free, so they never cause an eviction. So do pods that are about to leave anyway.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/kubernetes/disruption_budget.h"
#include "model/ledger.h"
#include "policies/preemption/cover.h"

namespace slicepack {

struct VictimRules {
  // A pod that is being deleted counts as leaving if it is due this soon, or before any other could
  // be.
  static constexpr int64_t kAlwaysWaitS = 300;
  // A node is left alone while a GPU pod on it is this late in stopping: more victims would be too.
  static constexpr int64_t kOverdueS = 20;

  BudgetCountdown budgets;
  const StringSet* doomed = nullptr;  // UIDs of pods that are being evicted already.
  const StringSet* spared = nullptr;  // UIDs of pods that must not be chosen.
  int64_t now_s = 0;
  // Whether CPU and the like must have room too. The node selector is the caller's to check.
  bool checks_host = false;
  const Ledger* ledger = nullptr;  // It tells who is in a gang. Without one, no pod is.
};

struct Preemption {
  const NodeState* node = nullptr;
  std::vector<const Booking*> victims;  // By falling priority. None if `leaving` is enough.
  std::vector<const Booking*> leaving;
  Harm harm;
  Usage after;  // Once all of those have gone.
};

// Empty if no set will do. `given` are victims that kube-scheduler has chosen: they are kept, and
// there is no answer if one of them may not be evicted.
std::optional<Preemption> FindVictims(const NodeState& state, const Pod& pod,
                                      const VictimRules& rules,
                                      std::span<const Booking* const> given = {});

// The best on any of `nodes`. It looks closely at them in order of promise, and stops when no other
// can be better, or, as kube-scheduler does, once 100 would do.
std::optional<Preemption> FindVictims(std::span<const NodeState* const> nodes, const Pod& pod,
                                      const VictimRules& rules);

}  // namespace slicepack
