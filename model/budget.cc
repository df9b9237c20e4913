#include "model/budget.h"

#include <algorithm>
#include <utility>

namespace slicepack {
namespace {

template <typename Found, typename ByNamespace>
std::vector<Found*> FindCovering(ByNamespace& by_namespace, const Pod& pod) {
  const auto budgets = by_namespace.find(pod.ns);
  if (budgets == by_namespace.end()) return {};
  const Labels labels = pod.labels.Unpack();
  std::vector<Found*> covering;
  for (auto& [name, budget] : budgets->second) {
    if (budget.selector && MatchesAll(*budget.selector, labels)) covering.push_back(&budget);
  }
  return covering;
}

}  // namespace

int Budget::AllowedAt(int healthy, int expected) const {
  int wanted = min_available ? min_available->Of(expected) : 0;
  if (max_unavailable) wanted = std::max(0, expected - max_unavailable->Of(expected));
  return std::max(0, healthy - wanted);
}

void Budgets::Set(Budget budget) {
  Budget& stored = by_namespace_[budget.ns][budget.name];
  stored = std::move(budget);
}

void Budgets::Remove(const std::string& ns, const std::string& name) {
  by_namespace_[ns].erase(name);
  if (by_namespace_[ns].empty()) by_namespace_.erase(ns);
}

std::vector<Budget*> Budgets::Covering(const Pod& pod) {
  return FindCovering<Budget>(by_namespace_, pod);
}

std::vector<const Budget*> Budgets::Covering(const Pod& pod) const {
  return FindCovering<const Budget>(by_namespace_, pod);
}

}  // namespace slicepack
