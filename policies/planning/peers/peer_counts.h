#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "model/ledger.h"
#include "policies/fit/reason.h"
#include "policies/planning/peers/peer_roles.h"

namespace slicepack {

// Where required anti-affinity and topology spread let a pod go: what kube-scheduler's filters
// InterPodAffinity and PodTopologySpread say. It keeps the counters of PeerRoles up to date, so a
// check or a change takes no longer in a large cluster than in a small one.
class PeerCounts {
 public:
  struct Verdict {
    Reason reason = Reason::kFits;
    // Whether a refusal also holds for every node with the same signature. If it does not, few
    // nodes are refused for that cause.
    bool is_shared = false;

    bool fits() const { return reason == Reason::kFits; }
  };

  // `roles` must outlive this. The nodes' pods count only once they are added.
  PeerCounts(const PeerRoles& roles, std::span<const NodeState* const> nodes);

  // A node comes and goes with the added pods that are booked on it. Remove it before its Node
  // changes, and add it again afterwards.
  void AddNode(const NodeState& state);
  void RemoveNode(const NodeState& state);
  // A pod that is being deleted still repels others, but no longer counts towards a spread.
  void AddPod(const std::string& uid, int role, bool is_leaving, const Node& node);
  void RemovePod(const std::string& uid, const Node& node);

  // `node` may also be one that is yet to be added.
  Verdict Check(int role, const Node& node) const;

  // The pods that must leave this node before the role may come, as kube-scheduler's preemption
  // would choose them: where there is a choice, by lowest priority and then youth. Absent if those
  // that `may_go` are not enough, as when a peer is on another node of the zone.
  std::optional<std::vector<const Booking*>> InTheWay(
      int role, const NodeState& state, const std::function<bool(const PodCore&)>& may_go) const;

  // What a caller that groups nodes must keep them apart by, so that it can pass over a whole group
  // on one shared Verdict. It is empty if no pod has rules.
  std::vector<int> SignatureOf(const Node& node) const;
  // The nodes whose signature may have changed since the last call.
  std::vector<const NodeState*> TakeChangedNodes() { return std::exchange(changed_nodes_, {}); }

  // The roles that some node may have opened to since the last call. It need not be a node that
  // changed: a departure opens a whole zone, and an arrival can raise a spread's least count.
  std::set<int> TakeEasedRoles();
  bool has_eased() const { return !eased_counters_.empty() || !eased_scopes_.empty(); }

 private:
  struct Domain {
    // These are kept only for a fine key.
    std::vector<const NodeState*> nodes;
    std::map<int, int> wide_counts;  // By counter.
  };
  // A signature has the domain of a coarse key, such as the zone. That would set each node apart
  // for a fine key, such as the host name, so there it has the domain's counts instead, and only of
  // the *wide* counters: those that have had pods in many domains.
  struct Key {
    bool is_fine = false;
    StringMap<int> numbers;  // Of the domains, by the label's value.
    std::vector<Domain> domains;
  };
  struct Count {
    std::unordered_map<int, int> by_domain;  // Only those above 0.
    std::map<int, int> domains_by_count;     // The same, for a spread.
    bool is_wide = false;
  };
  struct Reach {
    std::vector<int> nodes_by_domain;
    int domains = 0;  // Those with a node.
  };
  struct Peer {
    int role = 0;
    bool is_leaving = false;
  };

  // -1 if the node lacks the key, or no node has been added with its value.
  int DomainOf(int key, const Node& node) const;
  int CountAt(int counter, const Node& node) const;
  // Of the domains in a spread counter's scope.
  int LeastCount(int counter) const;
  // How many of the counted pods must leave the node's domain. It is 0 or less if none must.
  int ExcessOf(const PeerRoles::Role& role, const PeerRoles::Spread& spread,
               const Node& node) const;
  bool Counts(const Peer& peer, int counter, const Node& node) const;

  void CountNode(const NodeState& state, int sign);
  void CountPeer(const Peer& peer, const Node& node, int sign);
  void Change(int counter, int domain, int sign);
  void Publish(int counter, int domain, int count);

  const PeerRoles& roles_;
  std::vector<Key> keys_;
  std::vector<Count> counts_;   // By counter.
  std::vector<Reach> reaches_;  // By scope.
  StringMap<Peer> peers_;       // By UID.
  std::vector<const NodeState*> changed_nodes_;
  std::set<int> eased_counters_;
  std::set<int> eased_scopes_;
};

}  // namespace slicepack
