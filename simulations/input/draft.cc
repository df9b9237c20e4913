#include "simulations/input/draft.h"

#include <fmt/core.h>

#include <utility>

#include "model/util/error.h"
#include "model/util/text.h"

namespace slicepack::input {

void CheckPodCount(size_t pods) {
  if (pods > kMaxPods) throw Error(fmt::format("there are more than {} pods, the limit", kMaxPods));
}

void NodeList::Add(DraftNode node) {
  const std::string name = std::visit([](const auto& any) { return any.name; }, node);
  const auto [entry, is_new] = indexes_.emplace(name, nodes_.size());
  if (!is_new) {
    if (std::holds_alternative<NodeObject>(node) && nodes_[entry->second] == node) return;
    throw Error(fmt::format("there is already a node named {}", Quoted(name)));
  }
  if (nodes_.size() == kMaxNodes) {
    throw Error(fmt::format("there are more than {} nodes, the limit", kMaxNodes));
  }
  nodes_.push_back(std::move(node));
}

void Draft::AddNode(DraftNode node) {
  if (const Node* const whole = std::get_if<Node>(&node)) {
    allowance.TakeNodes(*whole);
  } else {
    allowance.TakeNode(std::get<NodeObject>(node));
  }
  (reads_guests ? guest_nodes : nodes).Add(std::move(node));
}

void Draft::AddEntry(Entry entry) {
  CheckPodCount(entries.size() + 1);
  allowance.TakePods(*entry.input_pod.pod);
  entry.is_guest = reads_guests;
  entries.push_back(std::move(entry));
}

}  // namespace slicepack::input
