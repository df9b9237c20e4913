#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "extender/scheduler/cluster_cache.h"
#include "policies/reservation/site.h"

namespace slicepack {

// The nodes that kube-scheduler has offered for the pods whose rules slicepack cannot check alone.
// Not thread-safe.
class Offers {
 public:
  // Whether the pod can have room reserved only on a node that was offered for it.
  bool AreNeededBy(const PodObject& object) const;
  // From now on it needs them: kube-scheduler did not put it into the room that it had.
  void Distrust(const std::string& uid) { by_pod_.try_emplace(uid); }

  // Forgets what it was offered, until kube-scheduler tries it again.
  void Void(const std::string& uid) { by_pod_[uid].clear(); }

  // These do nothing unless the pod needs offers. Each returns whether they changed. A filter call
  // has the nodes that would do now, and a preempt call adds those that would after evictions.
  bool Replace(const PodObject& object, std::span<const std::string_view> nodes);
  bool Add(const PodObject& object, std::span<const std::string_view> nodes);
  void ForgetPod(const std::string& uid) { by_pod_.erase(uid); }
  void ForgetNode(std::string_view name) { numbers_.erase(std::string(name)); }

  bool Has(std::string_view uid, std::string_view node) const;
  bool HasAny(const std::string& uid) const {
    return by_pod_.contains(uid) && !by_pod_.at(uid).empty();
  }
  bool AreEqual(std::string_view uid, std::string_view other) const;

 private:
  bool Set(const PodObject& object, std::vector<bool> bits,
           std::span<const std::string_view> nodes);

  StringMap<size_t> numbers_;  // By node.
  size_t last_number_ = 0;
  StringMap<std::vector<bool>> by_pod_;
};

// The cluster as the server knows it.
class LiveSite : public Site {
 public:
  // Without `offers`, the rules that slicepack cannot check are taken to be met.
  LiveSite(const ClusterCache& cache, const Scorer& scorer, const Offers* offers)
      : cache_(cache), scorer_(scorer), offers_(offers) {}

  const Ledger& ledger() const override { return cache_.ledger(); }
  std::span<const NodeState* const> nodes() override { return cache_.SortedNodes(); }
  const Scorer& scorer() override { return scorer_; }
  bool Admits(const Pod& pod, const NodeState& state, Purpose purpose) const override;
  bool AdmitsAlike(const Pod& a, const Pod& b) const override;
  std::optional<std::string_view> LabelOf(const Node& node, std::string_view key) const override;

 private:
  // Null if the pod needs no offers.
  const PodObject* IfNeedsOffers(const Pod& pod) const;

  const ClusterCache& cache_;
  const Scorer& scorer_;
  const Offers* offers_;
};

}  // namespace slicepack
