#include "policies/reservation/peer_guard.h"

#include <algorithm>

namespace slicepack {
namespace {

bool Concerns(const PeerDemand& demand, const Pod& owner, const Pod& other, const Labels& labels) {
  if (demand.host_port != 0) {
    return std::ranges::count(other.peer_demands, demand.host_port, &PeerDemand::host_port) > 0;
  }
  return owner.ns == other.ns && MatchesAll(demand.selector, labels);
}

}  // namespace

bool PeerGuard::Openings::Includes(const Node& node) const {
  return std::ranges::all_of(limits_, [&](const Limit& limit) {
    const std::optional<std::string_view> domain = site_.DomainOf(node, limit.key);
    return (domain && limit.domains.contains(*domain)) == limit.is_inside;
  });
}

void PeerGuard::Add(const Pod& pod, const Node& node) {
  peers_.push_back({&pod, &node, pod.labels.Unpack()});
  has_demands_ |= !pod.peer_demands.empty();
}

std::map<std::string_view, int> PeerGuard::Count(const Pod& pod, const PeerDemand& demand) const {
  std::map<std::string_view, int> counts;
  for (const Peer& peer : peers_) {
    if (!Concerns(demand, pod, *peer.pod, peer.labels)) continue;
    if (const auto domain = site_.DomainOf(*peer.node, demand.topology_key)) ++counts[*domain];
  }
  return counts;
}

PeerGuard::Openings PeerGuard::OpeningsFor(const Pod& pod,
                                           std::span<const NodeState* const> nodes) const {
  Openings openings(site_);
  if (!has_demands_ && pod.peer_demands.empty()) return openings;
  std::map<std::string_view, std::set<std::string_view>> closed;  // By key.
  for (const PeerDemand& demand : pod.peer_demands) {
    const std::map<std::string_view, int> counts = Count(pod, demand);
    if (counts.empty()) continue;
    int most = 0;
    if (demand.kind == PeerDemand::Kind::kSpread) {
      int least = kNoLimit - demand.max_skew;
      for (size_t i = 0; i < nodes.size() && least > 0; ++i) {
        const auto domain = site_.DomainOf(nodes[i]->node, demand.topology_key);
        if (domain) least = std::min(least, counts.contains(*domain) ? counts.at(*domain) : 0);
      }
      most = least + demand.max_skew - 1;
    }
    std::set<std::string_view>& domains =
        demand.kind == PeerDemand::Kind::kTogether
            ? openings.limits_.emplace_back(Openings::Limit{demand.topology_key, {}, true}).domains
            : closed[demand.topology_key];
    for (const auto& [domain, count] : counts) {
      if (count > most) domains.insert(domain);
    }
  }
  // Anti-affinity holds whichever pod comes first.
  const Labels labels = pod.labels.Unpack();
  for (const Peer& peer : peers_) {
    for (const PeerDemand& demand : peer.pod->peer_demands) {
      if (demand.kind != PeerDemand::Kind::kApart || !Concerns(demand, *peer.pod, pod, labels))
        continue;
      if (const auto domain = site_.DomainOf(*peer.node, demand.topology_key))
        closed[demand.topology_key].insert(*domain);
    }
  }
  for (auto& [key, domains] : closed) openings.limits_.push_back({key, std::move(domains)});
  return openings;
}

}  // namespace slicepack
