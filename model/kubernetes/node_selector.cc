#include "model/kubernetes/node_selector.h"

#include <algorithm>
#include <string_view>

#include "model/util/text.h"

namespace slicepack {
namespace {

bool LabelMeets(const Requirement& requirement, const Labels& labels) {
  using enum Requirement::Operator;
  const std::vector<std::string>& values = requirement.values;
  const auto label = labels.find(requirement.key);
  const bool exists = label != labels.end();
  switch (requirement.op) {
    case kIn:
    case kNotIn: {
      const bool listed = exists && std::ranges::find(values, label->second) != values.end();
      return !values.empty() && listed == (requirement.op == kIn);
    }
    case kExists:
    case kDoesNotExist:
      return values.empty() && exists == (requirement.op == kExists);
    case kGreaterThan:
    case kLessThan: {
      if (!exists || values.size() != 1) return false;
      const auto value = ParseInteger(label->second);
      const auto bound = ParseInteger(values[0]);
      return value && bound && (requirement.op == kLessThan ? *value < *bound : *value > *bound);
    }
  }
  return false;
}

bool FieldMeets(const Requirement& requirement, const Node& node) {
  if (requirement.values.size() != 1) return false;
  const std::string_view field =
      requirement.key == "metadata.name" ? node.name : std::string_view();
  return requirement.op == (field == requirement.values[0] ? Requirement::Operator::kIn
                                                           : Requirement::Operator::kNotIn);
}

bool TermMatches(const NodeSelectorTerm& term, const Node& node) {
  if (term.labels.empty() && term.fields.empty()) return false;
  return MatchesAll(term.labels, node.labels) &&
         std::ranges::all_of(term.fields,
                             [&](const Requirement& field) { return FieldMeets(field, node); });
}

}  // namespace

bool MatchesAll(std::span<const Requirement> requirements, const Labels& labels) {
  return std::ranges::all_of(requirements, [&](const Requirement& requirement) {
    return LabelMeets(requirement, labels);
  });
}

bool NodeSelector::Matches(const Node& node) const {
  if (!MatchesAll(labels, node.labels)) return false;
  return !affinity || std::ranges::any_of(*affinity, [&](const NodeSelectorTerm& term) {
    return TermMatches(term, node);
  });
}

std::set<std::string> NodeSelector::LabelKeys() const {
  std::set<std::string> keys;
  for (const Requirement& requirement : labels) keys.insert(requirement.key);
  if (!affinity) return keys;
  for (const NodeSelectorTerm& term : *affinity) {
    for (const Requirement& requirement : term.labels) keys.insert(requirement.key);
  }
  return keys;
}

bool NodeSelector::ReadsName() const {
  return affinity && std::ranges::any_of(*affinity, [](const NodeSelectorTerm& term) {
           return !term.fields.empty();
         });
}

}  // namespace slicepack
