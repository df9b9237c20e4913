#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policies/planning/cluster_snapshot.h"

namespace slicepack {

// The node's value of a topology key, if it has one. A kubelet always sets kubernetes.io/hostname,
// so a node that was written down without it has its name there.
std::optional<std::string_view> TopologyValue(const Node& node, std::string_view key);

// The PeerRules of some pods, with every selector matched once and for all. What is left of them is
// *counters*, each of which counts some of the pods in each domain of one key, and each pod's
// *role*: the counters that it adds to, and those that limit where it goes.
//
// A term of anti-affinity has two counters. Its owners avoid the one that counts the pods that it
// selects, and those pods avoid the one that counts its owners.
struct PeerRoles {
  // The nodes that a spread constraint reckons with.
  struct Scope {
    int key = 0;
    std::vector<int> needed_keys;  // Those of all the pod's constraints.
    Pod probe;                     // A node must match its selector, and be tolerated by it.

    bool operator==(const Scope&) const = default;
  };
  struct Counter {
    int key = 0;
    int scope = -1;  // -1 for anti-affinity, which counts on every node.
    std::vector<int> limited_roles;
  };
  struct Spread {
    int counter = 0;
    int max_skew = 1;
    int min_domains = 1;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees a 0 in a defaulted operator.
    auto operator<=>(const Spread&) const = default;
  };
  struct Role {
    std::vector<int> counted_in;  // Sorted, as is `avoids`.
    std::vector<int> avoids;
    std::vector<Spread> spreads;

    bool is_limited() const { return !avoids.empty() || !spreads.empty(); }
    bool IsCountedIn(int counter) const;
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees a 0 in a defaulted operator.
    auto operator<=>(const Role&) const = default;
  };

  explicit PeerRoles(const std::vector<InputPod>& input_pods);

  bool Includes(const Scope& scope, const Node& node) const;
  // Whether the node has the topology key of each of the role's spread constraints.
  bool HasSpreadKeys(int role, const Node& node) const;
  // The counters that the role both adds to and avoids on this node. Of all the pods for which this
  // lists one counter, the node holds at most one.
  std::vector<int> ExclusiveCounters(int role, const Node& node) const;

  std::vector<std::string> keys;
  std::vector<Scope> scopes;
  std::vector<Counter> counters;
  std::vector<Role> roles;       // The first is that of the pods that no rule concerns.
  std::vector<int> role_by_pod;  // In the order of the input.
};

}  // namespace slicepack
