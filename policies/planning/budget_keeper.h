#pragma once

#include <unordered_map>
#include <utility>
#include <vector>

#include "model/kubernetes/disruption_budget.h"

namespace slicepack {

// Does the disruption controller's work in a simulation, where every running pod is healthy.
class BudgetKeeper {
 public:
  explicit BudgetKeeper(const std::vector<DisruptionBudget>& budgets) {
    for (const DisruptionBudget& budget : budgets) budgets_.Set(budget);
  }

  // Each change is 1, 0 or -1: of the pods that run, and of those that should.
  void Note(const PodCore& pod, int running, int expected) {
    for (DisruptionBudget* budget : budgets_.Covering(pod)) {
      std::pair<int, int>& counts = counts_[budget];
      const int allowed = budget->AllowedAt(counts.first += running, counts.second += expected);
      has_eased_ |= allowed > std::exchange(budget->allowed, allowed);
    }
  }

  // Whether a budget has come to allow more, since the last call.
  bool TakeEased() { return std::exchange(has_eased_, false); }
  const DisruptionBudgets& budgets() const { return budgets_; }

 private:
  DisruptionBudgets budgets_;
  bool has_eased_ = false;
  std::unordered_map<const DisruptionBudget*, std::pair<int, int>> counts_;
};

}  // namespace slicepack
