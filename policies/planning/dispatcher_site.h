#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "model/util/string_map.h"
#include "policies/planning/dispatcher.h"
#include "policies/reservation/room_search.h"
#include "policies/reservation/site.h"

namespace slicepack {

// The Site of a Dispatcher's cluster, where there is no kube-scheduler to ask.
class DispatcherSite : public Site {
 public:
  // All three must outlive this.
  DispatcherSite(Dispatcher& dispatcher, const PodClasses& classes, const Ledger& ledger)
      : dispatcher_(dispatcher), classes_(classes), ledger_(ledger) {}

  // A pod must be introduced before it is in any search.
  void Introduce(const Pod& pod, int pod_class) { class_by_uid_[pod.uid] = pod_class; }
  void Forget(const Pod& pod) { class_by_uid_.erase(pod.uid); }
  int ClassOf(const PodCore& pod) const { return class_by_uid_.at(pod.uid); }

  // Whether kube-scheduler would bind all of the plan's pods, in some order. The search weighs each
  // pod against those that run, and against the plan's others, but not against both together.
  bool PeersAllow(const RoomPlan& plan) const;

  const Ledger& ledger() const override { return ledger_; }
  std::span<const NodeState* const> nodes() override { return dispatcher_.nodes(); }
  const Scorer& scorer() override { return dispatcher_.scorer(); }
  bool Admits(const Pod& pod, const NodeState& state, Purpose purpose) const override;
  bool AdmitsAlike(const Pod& a, const Pod& b) const override { return RoleOf(a) == RoleOf(b); }
  std::optional<std::string_view> LabelOf(const Node& node, std::string_view key) const override {
    return TopologyValue(node, key);
  }

 private:
  int RoleOf(const PodCore& pod) const {
    return classes_.peers().roles.size() == 1 ? 0 : classes_.all()[ClassOf(pod)].role;
  }

  Dispatcher& dispatcher_;
  const PodClasses& classes_;
  const Ledger& ledger_;
  StringMap<int> class_by_uid_;
};

}  // namespace slicepack
