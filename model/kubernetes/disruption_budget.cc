#include "model/kubernetes/disruption_budget.h"

#include <algorithm>
#include <utility>

namespace slicepack {
namespace {

// Empty if there is none.
std::string RequiredLabel(const DisruptionBudget& budget) {
  if (!budget.selector) return "";
  for (const Requirement& requirement : *budget.selector) {
    if (requirement.op == Requirement::Operator::kIn && requirement.values.size() == 1) {
      return requirement.key + "=" + requirement.values[0];
    }
  }
  return "";
}

template <typename Found, typename ByNamespace>
std::vector<Found*> FindCovering(ByNamespace& by_namespace, const PodCore& pod) {
  const auto found = by_namespace.find(pod.ns);
  if (found == by_namespace.end()) return {};
  auto& space = found->second;
  const Labels labels = pod.labels.Unpack();
  std::vector<Found*> covering;
  const auto try_those_of = [&](const std::string& label) {
    for (auto entry = space.by_label.lower_bound({label, ""});
         entry != space.by_label.end() && entry->first == label; ++entry) {
      Found& budget = space.by_name.at(entry->second);
      if (budget.selector && MatchesAll(*budget.selector, labels)) covering.push_back(&budget);
    }
  };
  try_those_of("");
  for (const auto& [key, value] : labels) try_those_of(std::string(key).append("=").append(value));
  std::ranges::sort(covering, {}, &DisruptionBudget::name);
  return covering;
}

}  // namespace

int DisruptionBudget::AllowedAt(int healthy, int expected) const {
  int wanted = min_available ? min_available->Of(expected) : 0;
  if (max_unavailable) wanted = std::max(0, expected - max_unavailable->Of(expected));
  return std::max(0, healthy - wanted);
}

void DisruptionBudgets::Set(DisruptionBudget budget) {
  Space& space = by_namespace_[budget.ns];
  DisruptionBudget& stored = space.by_name[budget.name];
  space.by_label.erase({RequiredLabel(stored), budget.name});
  space.by_label.emplace(RequiredLabel(budget), budget.name);
  stored = std::move(budget);
}

void DisruptionBudgets::Remove(const std::string& ns, const std::string& name) {
  Space& space = by_namespace_[ns];
  space.by_label.erase({RequiredLabel(space.by_name[name]), name});
  space.by_name.erase(name);
  if (space.by_name.empty()) by_namespace_.erase(ns);
}

std::vector<DisruptionBudget*> DisruptionBudgets::Covering(const PodCore& pod) {
  return FindCovering<DisruptionBudget>(by_namespace_, pod);
}

std::vector<const DisruptionBudget*> DisruptionBudgets::Covering(const PodCore& pod) const {
  return FindCovering<const DisruptionBudget>(by_namespace_, pod);
}

int BudgetCountdown::Left(const DisruptionBudget& budget) const {
  const auto found = spent.find(&budget);
  return budget.allowed - (found == spent.end() ? 0 : found->second);
}

BudgetCountdown::Allowance BudgetCountdown::AllowanceOf(const PodCore& pod) const {
  if (budgets == nullptr) return {};
  const std::vector<const DisruptionBudget*> covering = budgets->Covering(pod);
  if (covering.empty()) return {};
  return {covering[0], covering.size() > 1 ? 0 : Left(*covering[0]), covering.size() > 1};
}

BudgetCountdown::Allowance BudgetCountdown::Spend(const PodCore& pod) {
  const Allowance before = AllowanceOf(pod);
  if (before.budget != nullptr) ++spent[before.budget];
  return before;
}

}  // namespace slicepack
