#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/kubernetes/node_selector.h"
#include "model/pod.h"
#include "model/util/string_map.h"

namespace slicepack {

// A PodDisruptionBudget.
struct DisruptionBudget {
  // A number of pods, or a percentage of them that rounds up.
  struct Amount {
    int value = 0;
    bool is_percent = false;

    int Of(int pods) const { return is_percent ? (value * pods + 99) / 100 : value; }
  };

  std::string ns;
  std::string name;
  std::optional<std::vector<Requirement>> selector;  // With none, it covers no pod.
  std::optional<Amount> min_available;
  std::optional<Amount> max_unavailable;
  int allowed = 0;  // Evictions, at present.

  // What the disruption controller would allow if `healthy` of `expected` pods ran.
  int AllowedAt(int healthy, int expected) const;
};

class DisruptionBudgets {
 public:
  // Adds or replaces one. Pointers to the others stay valid.
  void Set(DisruptionBudget budget);
  void Remove(const std::string& ns, const std::string& name);

  // By name. The time does not grow with the budgets that select other values of a label.
  std::vector<DisruptionBudget*> Covering(const PodCore& pod);
  std::vector<const DisruptionBudget*> Covering(const PodCore& pod) const;

 private:
  struct Space {
    std::map<std::string, DisruptionBudget> by_name;
    // Names, by a KEY=VALUE that each pod of theirs has, or else by "".
    std::set<std::pair<std::string, std::string>> by_label;
  };

  StringMap<Space> by_namespace_;
};

// Counts evictions against budgets whose own figures do not show them yet.
struct BudgetCountdown {
  struct Allowance {
    const DisruptionBudget* budget = nullptr;  // Null if none covers the pod.
    int left = kNoLimit;
    bool is_ambiguous = false;  // The Eviction API refuses a pod with two budgets, so none is left.
  };

  const DisruptionBudgets* budgets = nullptr;  // Null for none.
  std::map<const DisruptionBudget*, int> spent;

  int Left(const DisruptionBudget& budget) const;
  Allowance AllowanceOf(const PodCore& pod) const;
  // Counts the pod's eviction, and returns what it was allowed before that.
  Allowance Spend(const PodCore& pod);
};

}  // namespace slicepack
