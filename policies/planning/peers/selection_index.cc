#include "policies/planning/peers/selection_index.h"

#include <algorithm>
#include <limits>
#include <string_view>
#include <utility>

#include "model/util/hash.h"

namespace slicepack {
namespace {

std::string ShelfName(std::string_view ns, std::string_view key = "", std::string_view value = "") {
  return std::string(ns).append(" ").append(key).append("=").append(value);
}

}  // namespace

uint64_t HashRequirements(uint64_t hash, std::span<const Requirement> requirements) {
  for (const Requirement& requirement : requirements) {
    hash = HashOf(hash, requirement.key);
    for (const std::string& value : requirement.values) hash = HashOf(hash, value);
  }
  return hash;
}

size_t SelectionIndex::Hash::operator()(const PodSelection& selection) const {
  uint64_t hash = HashRequirements(0, selection.selector);
  if (!selection.namespaces) return hash;
  for (const std::string& ns : *selection.namespaces) hash = HashOf(hash, ns);
  return hash;
}

int SelectionIndex::Add(PodSelection selection) {
  const auto [entry, is_new] = numbers_.try_emplace(std::move(selection), selections_.size());
  const auto& [added, number] = *entry;
  if (!is_new) return number;
  selections_.push_back(&added);

  const std::string ns =
      added.namespaces && added.namespaces->size() == 1 ? added.namespaces->front() : "";
  // Many workloads share some of their labels, so the one with the emptiest shelves is taken.
  const Requirement* rarest = nullptr;
  size_t fewest = std::numeric_limits<size_t>::max();
  for (const Requirement& requirement : added.selector) {
    if (requirement.op != Requirement::Operator::kIn) continue;
    size_t filed = 0;
    for (const std::string& value : requirement.values) {
      const auto shelf = shelves_.find(ShelfName(ns, requirement.key, value));
      filed += shelf == shelves_.end() ? 0 : shelf->second.size();
    }
    if (filed >= fewest) continue;
    fewest = filed;
    rarest = &requirement;
  }
  if (rarest == nullptr) {
    shelves_[ShelfName(ns)].push_back(number);
    return number;
  }
  for (const std::string& value : rarest->values) {
    shelves_[ShelfName(ns, rarest->key, value)].push_back(number);
  }
  return number;
}

std::vector<int> SelectionIndex::Selecting(const std::string& ns, const Labels& labels) const {
  std::vector<int> found;
  const auto look_on = [&](const std::string& name) {
    const auto shelf = shelves_.find(name);
    if (shelf == shelves_.end()) return;
    for (const int number : shelf->second) {
      const PodSelection& selection = *selections_[number];
      if (selection.namespaces && !std::ranges::binary_search(*selection.namespaces, ns)) continue;
      if (MatchesAll(selection.selector, labels)) found.push_back(number);
    }
  };
  for (const std::string_view space : {std::string_view(ns), std::string_view()}) {
    look_on(ShelfName(space));
    for (const auto& [key, value] : labels) look_on(ShelfName(space, key, value));
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace slicepack
