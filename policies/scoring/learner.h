// How a policy is trained. The server, the simulator and `explain` all do it this way.
#pragma once

#include <memory>
#include <vector>

#include "policies/scoring/policy.h"

namespace slicepack {

// What a policy learns from. It is quick to gather, so that can be done under the ledger's lock.
struct WorkloadChanges {
  std::vector<std::shared_ptr<const PodCore>>
      arrivals;  // Each pod once, however often it is tried.
  size_t departures = 0;
  bool nodes_changed = false;

  // For a pod that was there before the policy. Only GPU pods count, since nothing says which of
  // the others slicepack's scheduler placed.
  void NoteExisting(const std::shared_ptr<const PodCore>& pod) {
    if (pod->gpu.wants_gpu()) arrivals.push_back(pod);
  }
  void NoteDeparture(const PodCore& pod) { departures += pod.gpu.wants_gpu() ? 1 : 0; }
  // For a node that has come, changed or gone.
  void NoteNode(const Node& node) { nodes_changed |= !node.devices.empty(); }
};

class Learner {
 public:
  // Throws Error if there is no such policy.
  explicit Learner(std::string_view policy, uint64_t seed = 0)
      : policy_(MakePolicy(policy, seed)) {}

  void Foresee(std::span<const PodCore* const> pods) { policy_->Foresee(pods); }

  // Returns whether it is time to call Train.
  bool Learn(const WorkloadChanges& changes) {
    for (size_t i = 0; i < changes.departures; ++i) policy_->NoteDeparture();
    for (const auto& pod : changes.arrivals) policy_->NoteArrival(Shape::Of(*pod));
    return !is_trained_ || policy_->IsStale() || (changes.nodes_changed && policy_->reads_census());
  }

  std::shared_ptr<const Scorer> Train(const Census& census) {
    is_trained_ = true;
    return policy_->MakeScorer(census);
  }
  bool is_trained() const { return is_trained_; }

 private:
  std::unique_ptr<Policy> policy_;
  bool is_trained_ = false;
};

}  // namespace slicepack
