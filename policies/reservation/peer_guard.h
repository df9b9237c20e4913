#pragma once

#include <map>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "policies/reservation/site.h"

namespace slicepack {

// Keeps to the PeerDemands among pods that have room reserved. What it is given must outlive it.
class PeerGuard {
 public:
  // The nodes that those pods leave open to one more.
  class Openings {
   public:
    bool Includes(const Node& node) const;

   private:
    friend class PeerGuard;
    struct Limit {
      std::string_view key;
      std::set<std::string_view> domains;
      bool is_inside = false;  // Otherwise those domains are closed.
    };

    explicit Openings(const Site& site) : site_(site) {}

    const Site& site_;
    std::vector<Limit> limits_;
  };

  explicit PeerGuard(const Site& site) : site_(site) {}

  void Add(const Pod& pod, const Node& node);
  // `nodes` are those that could hold the pod, over whose domains it is to be spread.
  Openings OpeningsFor(const Pod& pod, std::span<const NodeState* const> nodes) const;

 private:
  struct Peer {
    const Pod* pod = nullptr;
    const Node* node = nullptr;
    Labels labels;
  };

  // By domain, the peers that the pod's demand is about.
  std::map<std::string_view, int> Count(const Pod& pod, const PeerDemand& demand) const;

  const Site& site_;
  std::vector<Peer> peers_;
  bool has_demands_ = false;
};

}  // namespace slicepack
