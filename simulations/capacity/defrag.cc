#include "simulations/capacity/plans.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/util/text.h"
#include "simulations/input/text.h"

namespace slicepack {
namespace {

size_t FindPendingPod(const std::string& name, const std::vector<InputPod>& input_pods) {
  std::vector<std::string> pending;
  for (const InputPod& input_pod : input_pods) {
    if (input_pod.pod->FullName() == name) {
      if (input_pod.node.empty()) return &input_pod - input_pods.data();
      throw Error(
          fmt::format("{} is not pending: it runs on {}", Quoted(name), Quoted(input_pod.node)));
    }
    if (input_pod.node.empty()) pending.push_back(input_pod.pod->FullName());
  }
  throw Error(fmt::format("the input has no pending pod {}{}", Quoted(name),
                          input::Suggest(name, pending)));
}

void WarnOfRetries(const std::vector<InputPod>& input_pods, DefragPlan& plan) {
  StringSet moved;
  for (const DefragPlan::Move& move : plan.moves) moved.insert(move.pod->uid);
  const auto is_retried = [&](const InputPod& input_pod) {
    return input_pod.is_batch && moved.contains(input_pod.pod->uid);
  };
  const auto first = std::ranges::find_if(input_pods, is_retried);
  if (first == input_pods.end()) return;
  plan.warnings.push_back(fmt::format(
      "pods of Jobs ({}, such as {}) start again, and each uses up a retry; the plan knows that a "
      "Job has none left only if the Job itself is in the input",
      std::ranges::count_if(input_pods, is_retried), first->pod->FullName()));
}

}  // namespace

DefragPlan PlanDefrag(Inputs inputs, const Experiment& experiment, const DefragOptions& options) {
  std::optional<size_t> pending;
  if (!options.for_pod.empty()) {
    pending = FindPendingPod(input::WithNamespace(options.for_pod), inputs.input_pods);
  }
  const bool is_changed = !inputs.input_pods_as_read.empty();
  const Placing placing = experiment.placing();
  const GangSources gang_sources = inputs.settings.gang_sources;
  const MovableCluster cluster(std::move(inputs), placing, gang_sources, options.moves_unchecked);
  DefragPlan plan = pending ? MakeRoomFor(cluster.snapshot().input_pods[*pending], cluster, placing,
                                          options.max_moves)
                            : FreeNodes(cluster, placing, options.max_moves);
  const auto waiting =
      std::ranges::count_if(cluster.snapshot().input_pods, [](const InputPod& input_pod) {
        return input_pod.node.empty() && input_pod.pod->gpu.wants_gpu();
      });
  if (waiting > 0 && !plan.freed_nodes.empty()) {
    plan.warnings.push_back(
        fmt::format("pending GPU pods ({}) may need the nodes that are freed; see --for", waiting));
  }
  WarnOfRetries(cluster.snapshot().input_pods, plan);
  if (pending && cluster.snapshot().input_pods[*pending].caveat != InputPod::Caveat::kNone) {
    plan.warnings.push_back(
        fmt::format("the room for {} is not checked against volumes, host ports, resource claims "
                    "or required pod affinity",
                    plan.room->pod));
  }
  if (pending && !plan.moves.empty() &&
      gang_sources.Includes(cluster.snapshot().input_pods[*pending].pod->gang)) {
    plan.warnings.push_back(fmt::format(
        "{} is in a gang, and the plan makes room for that pod alone; unless the gang runs "
        "already, it starts only once all of its members have room",
        plan.room->pod));
  }
  if (is_changed) {
    plan.warnings.emplace_back(
        "the plan is for the cluster as it would be after --set; make that change, and plan again "
        "before you remove a node");
  }
  if (!cluster.is_live() && !cluster.snapshot().input_pods.empty()) {
    plan.warnings.emplace_back(
        "no pod runs in the input, so the plan starts from where `run` would place them");
  }
  // A dump that was taken with pdb, of a cluster that has none, looks like one taken without.
  if (cluster.snapshot().budgets.empty() && !plan.moves.empty()) {
    plan.warnings.emplace_back(
        "the input has no PodDisruptionBudget, so the plan keeps to none; a dump shows the "
        "cluster's budgets only if kubectl get was given pdb");
  }
  return plan;
}

}  // namespace slicepack
