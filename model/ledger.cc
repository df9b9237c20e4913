#include "model/ledger.h"

#include <algorithm>
#include <utility>

namespace slicepack {

Usage NodeState::FirmUsage() const {
  Usage firm = usage;
  for (const Booking* booking : bookings) {
    if (!booking->is_firm()) firm.Remove(node, *booking);
  }
  return firm;
}

void Ledger::SetNode(Node node) {
  NodeState& state = nodes_[node.name];
  state.node = std::move(node);
  state.exists = true;
  state.usage = Usage(state.node);
  for (const Booking* booking : state.bookings) state.usage.Add(state.node, *booking);
}

void Ledger::RemoveNode(std::string_view name) {
  const auto found = nodes_.find(name);
  if (found == nodes_.end()) return;
  found->second.exists = false;
  if (found->second.bookings.empty()) nodes_.erase(found);
}

void Ledger::Book(Booking booking) {
  Release(booking.pod->uid);
  Booking& stored = bookings_[booking.pod->uid];
  stored = std::move(booking);
  NodeState& state = nodes_[stored.node];
  state.bookings.push_back(&stored);
  state.usage.Add(state.node, stored);
}

void Ledger::Release(std::string_view uid) {
  const auto found = bookings_.find(uid);
  if (found == bookings_.end()) return;
  const auto node = nodes_.find(found->second.node);
  NodeState& state = node->second;
  state.usage.Remove(state.node, found->second);
  std::erase(state.bookings, &found->second);
  if (!state.exists && state.bookings.empty()) nodes_.erase(node);
  bookings_.erase(found);
}

const NodeState* Ledger::FindNode(std::string_view name) const {
  const auto found = nodes_.find(name);
  return found != nodes_.end() && found->second.exists ? &found->second : nullptr;
}

const Booking* Ledger::FindBooking(std::string_view uid) const {
  const auto found = bookings_.find(uid);
  return found == bookings_.end() ? nullptr : &found->second;
}

std::vector<const NodeState*> Ledger::Nodes() const {
  std::vector<const NodeState*> nodes;
  ForEachNode([&](const NodeState& state) { nodes.push_back(&state); });
  std::ranges::sort(
      nodes, [](const NodeState* a, const NodeState* b) { return a->node.name < b->node.name; });
  return nodes;
}

}  // namespace slicepack
