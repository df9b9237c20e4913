#pragma once

#include <string>
#include <vector>

#include "policies/planning/rehearsal.h"

namespace slicepack {

// Why a node cannot be emptied. All up to kBudget are true of one of its pods.
enum class Obstacle {
  kNone,
  kSystem,
  kNoController,
  kGang,
  kOptedOut,
  kNoRetry,
  kUnknownController,
  kLocalData,
  kUnchecked,
  kNotYetPlaced,
  kTwoBudgets,
  kBudget,
  kLastingNode,
  kMaxMoves,
  kNoRoom,
};

// A cluster once its pending pods that fit are placed, and which of its pods may be evicted.
class MovableCluster {
 public:
  MovableCluster(ClusterSnapshot snapshot, const Placing& placing, GangSources gang_sources,
                 bool moves_unchecked);
  MovableCluster(const MovableCluster&) = delete;

  const ClusterSnapshot& snapshot() const { return snapshot_; }
  // Whether any pod ran in the input, other than DaemonSet and static ones.
  bool is_live() const { return is_live_; }
  const PodClasses& classes() const { return classes_; }
  // What a whole plan may take from the disruption budgets.
  BudgetCountdown countdown() const { return {&budgets_}; }

  // The pods that must move for the node to be empty, in the order of SortHardestFirst.
  const std::vector<const InputPod*>& Tenants(const std::string& node) const;
  Obstacle ObstacleOf(const InputPod& input_pod) const;

  // Pods that need most go first, while there is most room.
  void SortHardestFirst(std::vector<const InputPod*>& input_pods) const;

 private:
  ClusterSnapshot snapshot_;
  PodClasses classes_;
  DisruptionBudgets budgets_;
  bool is_live_;
  std::vector<bool> was_pending_;  // By pod. It counts only in a live cluster.
  GangSources gang_sources_;
  bool moves_unchecked_;
  StringMap<std::vector<const InputPod*>> tenants_;
};

}  // namespace slicepack
