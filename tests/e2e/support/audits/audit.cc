#include "tests/e2e/support/audits/audit.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "tests/e2e/support/audits/gang_audit.h"
#include "tests/e2e/support/objects.h"

namespace slicepack {
namespace {

constexpr int kCardMib = 15360;

int NumberIn(const Json& pod, const std::string& key, int absent) {
  const std::string& text = AnnotationOf(pod, key);
  return text.empty() ? absent : std::stoi(text);
}

Audit::Card AskedOfEachCard(const Json& pod) {
  const int memory_mib = NumberIn(pod, "memory", 0);
  const int milli = NumberIn(pod, "share", memory_mib == 0 ? 1000 : memory_mib * 1000 / kCardMib);
  return {milli, memory_mib == 0 ? kCardMib * milli / 1000 : memory_mib, 1};
}

Audit::Card Sum(const Audit::Card& a, const Audit::Card& b) {
  return {a.milli + b.milli, a.memory_mib + b.memory_mib, a.clients + b.clients};
}

}  // namespace

Audit::Audit(const std::vector<Json>& pods, const std::map<std::string, int>& gpus, int max_clients)
    : max_clients_(max_clients) {
  for (const auto& [node, count] : gpus) nodes_[node].resize(count);
  for (const Json& pod : pods) {
    if (NodeOf(pod).empty()) continue;
    std::set<int> indexes;
    std::istringstream list(AnnotationOf(pod, "devices"));
    for (std::string id; std::getline(list, id, ',');) indexes.insert(std::stoi(id));
    if (std::ssize(indexes) != NumberIn(pod, "count", 1)) {
      faults_.push_back(NameOf(pod) + " has the wrong number of cards");
    }
    const Card asked = AskedOfEachCard(pod);
    for (const int index : indexes) {
      Card& card = nodes_.at(NodeOf(pod)).at(index);
      if (!HasRoom(card, asked)) faults_.push_back(NameOf(pod) + " overbooks " + NodeOf(pod));
      card = Sum(card, asked);
    }
  }
  std::map<std::string, std::vector<Json>> gangs;
  for (const Json& pod : pods) {
    if (!GangOf(pod).empty()) {
      gangs[GangOf(pod)].push_back(pod);
    } else if (NodeOf(pod).empty()) {
      auto nodes = nodes_;
      const std::string node = Seat(nodes, pod);
      if (!node.empty()) faults_.push_back(NameOf(pod) + " waits, but fits " + node);
    }
  }
  for (const auto& [name, members] : gangs) AuditGang(name, members);
}

void Audit::AuditGang(const std::string& name, const std::vector<Json>& members) {
  const auto is_bound = [](const Json& pod) { return !NodeOf(pod).empty(); };
  if (std::ranges::all_of(members, is_bound)) return;
  auto nodes = nodes_;
  if (std::ranges::any_of(members, is_bound)) {
    faults_.push_back("the gang " + name + " is partly bound");
  } else if (std::ranges::none_of(members,
                                  [&](const Json& pod) { return Seat(nodes, pod).empty(); })) {
    faults_.push_back("the gang " + name + " waits, but fits");
  }
}

std::string Audit::Seat(std::map<std::string, std::vector<Card>>& nodes, const Json& pod) const {
  const Card asked = AskedOfEachCard(pod);
  const auto holds_it = [&](const Card& card) { return HasRoom(card, asked); };
  for (auto& [node, cards] : nodes) {
    int left = NumberIn(pod, "count", 1);
    if (std::ranges::count_if(cards, holds_it) < left) continue;
    for (Card& card : cards) {
      if (holds_it(card) && left-- > 0) card = Sum(card, asked);
    }
    return node;
  }
  return "";
}

int Audit::CardsInUse() const {
  int count = 0;
  for (const auto& [node, cards] : nodes_) {
    for (const Card& card : cards) count += card.clients > 0 ? 1 : 0;
  }
  return count;
}

bool Audit::HasRoom(const Card& card, const Card& more) const {
  return card.milli + more.milli <= 1000 && card.memory_mib + more.memory_mib <= kCardMib &&
         card.clients + more.clients <= max_clients_;
}

}  // namespace slicepack
