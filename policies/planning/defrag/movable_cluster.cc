#include "policies/planning/defrag/movable_cluster.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "policies/planning/budget_keeper.h"

namespace slicepack {
namespace {

DisruptionBudgets AllowancesOf(const ClusterSnapshot& snapshot) {
  BudgetKeeper keeper(snapshot.budgets);
  for (const InputPod& input_pod : snapshot.input_pods) {
    if (input_pod.caveat != InputPod::Caveat::kLeaving)
      keeper.Note(*input_pod.pod, input_pod.node.empty() ? 0 : 1, 1);
  }
  DisruptionBudgets budgets = keeper.budgets();
  // The cluster's own figure also knows which pods are not ready.
  for (const DisruptionBudget& budget : snapshot.budgets) {
    if (budget.allowed >= 0) budgets.Set(budget);
  }
  return budgets;
}

void SettleWithWholeGangs(ClusterSnapshot& snapshot, const Placing& placing, GangSources sources) {
  ClusterSnapshot settled;
  PlanWithWholeGangs(snapshot, sources, [&](const LeftOut& left_out) {
    settled = snapshot;
    Settle(settled, placing, left_out);
    StringSet unplaced;
    for (const InputPod& input_pod : settled.input_pods) {
      if (input_pod.node.empty()) unplaced.insert(input_pod.pod->uid);
    }
    return unplaced;
  });
  // In place, since the classes point to these.
  std::ranges::move(settled.input_pods, snapshot.input_pods.begin());
}

}  // namespace

MovableCluster::MovableCluster(ClusterSnapshot snapshot, const Placing& placing,
                               GangSources gang_sources, bool moves_unchecked)
    : snapshot_(std::move(snapshot)),
      classes_(ClassesOf(snapshot_)),
      is_live_(std::ranges::any_of(snapshot_.input_pods,
                                   [](const InputPod& input_pod) {
                                     return !input_pod.node.empty() && !input_pod.is_fixed;
                                   })),
      gang_sources_(gang_sources),
      moves_unchecked_(moves_unchecked) {
  for (const InputPod& input_pod : snapshot_.input_pods)
    was_pending_.push_back(is_live_ && input_pod.node.empty());
  if (is_live_) budgets_ = AllowancesOf(snapshot_);
  SettleWithWholeGangs(snapshot_, placing, gang_sources);
  if (!is_live_) budgets_ = AllowancesOf(snapshot_);

  for (const Node& node : snapshot_.nodes) tenants_[node.name];
  for (const InputPod& input_pod : snapshot_.input_pods) {
    if (input_pod.node.empty() || input_pod.pod->belongs_to_node ||
        input_pod.caveat == InputPod::Caveat::kLeaving)
      continue;
    tenants_[input_pod.node].push_back(&input_pod);
  }
  for (auto& [node, input_pods] : tenants_) SortHardestFirst(input_pods);
}

const std::vector<const InputPod*>& MovableCluster::Tenants(const std::string& node) const {
  return tenants_.at(node);
}

Obstacle MovableCluster::ObstacleOf(const InputPod& input_pod) const {
  const Pod& pod = *input_pod.pod;
  if (was_pending_[&input_pod - snapshot_.input_pods.data()]) return Obstacle::kNotYetPlaced;
  const Protection protection = ProtectionOf(pod, EvictionCause::kMove);
  if (protection == Protection::kNoController) return Obstacle::kNoController;
  if (protection != Protection::kNone) return Obstacle::kSystem;
  if (gang_sources_.Includes(pod.gang)) return Obstacle::kGang;
  if (input_pod.caveat == InputPod::Caveat::kOptedOut) return Obstacle::kOptedOut;
  if (input_pod.caveat == InputPod::Caveat::kNoRetry) return Obstacle::kNoRetry;
  if (!moves_unchecked_) {
    if (input_pod.caveat == InputPod::Caveat::kUnknownController)
      return Obstacle::kUnknownController;
    if (input_pod.caveat == InputPod::Caveat::kLocalData) return Obstacle::kLocalData;
    if (input_pod.caveat == InputPod::Caveat::kUnchecked) return Obstacle::kUnchecked;
  }
  const BudgetCountdown::Allowance allowance = countdown().AllowanceOf(pod);
  if (allowance.is_ambiguous) return Obstacle::kTwoBudgets;
  return allowance.left <= 0 ? Obstacle::kBudget : Obstacle::kNone;
}

void MovableCluster::SortHardestFirst(std::vector<const InputPod*>& input_pods) const {
  std::ranges::sort(input_pods, {}, [&](const InputPod* input_pod) {
    const Resources& host = input_pod->pod->resources;
    return std::tuple(-classes_.GpusOf(*input_pod), -host.cpu_milli, -host.memory_bytes, input_pod);
  });
}

}  // namespace slicepack
