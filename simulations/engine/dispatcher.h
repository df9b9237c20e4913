#pragma once

#include <memory>
#include <span>
#include <vector>

#include "policies/scoring/baselines/baselines.h"
#include "simulations/engine/experiment.h"
#include "simulations/engine/node_index.h"

namespace slicepack {

// slicepack and kube-scheduler together: it says where the policy sends a pod. Every change to the
// ledger must go through it.
class Dispatcher {
 public:
  // `ledger` holds the starting state, from which the policy learns as a server that has just
  // started would. `node_order` is a Timetable's.
  Dispatcher(const Inputs& inputs, const Experiment& experiment, const PodClasses& classes,
             std::span<const int> node_order, Ledger& ledger);

  Policy& policy() { return *policy_; }
  const std::vector<const NodeState*>& nodes() const { return nodes_; }

  // Null if the pod fits nowhere.
  const NodeState* Best(const Pod& pod, int pod_class);
  Fit NearestMiss(const Pod& pod, int pod_class) { return index_.NearestMiss(pod, pod_class); }
  // Books the pod, which must fit, on the devices that the policy chooses.
  std::vector<DeviceLoad> Place(const std::shared_ptr<const Pod>& pod, const NodeState& state);

  // The pod must not be booked already.
  void Book(Booking booking);
  // Returns the booking that the pod had.
  Booking Release(const Pod& pod);

  // Adds or replaces one. A new node loses ties.
  const NodeState& SetNode(Node node);
  void SetCordon(const NodeState& state, bool cordoned);
  // It must have no pods.
  void RemoveNode(const NodeState& state);

 private:
  const Scorer& ScorerFor(const Pod& pod);

  Ledger& ledger_;
  std::vector<const NodeState*> nodes_;
  NodeIndex index_;
  std::unique_ptr<Policy> policy_;
  std::shared_ptr<const Scorer> scorer_;
  const Spread spread_{};
  bool spreads_cpu_pods_;
  int64_t last_start_ = 0;  // Counts on from the input's, so that later pods are younger.
};

}  // namespace slicepack
