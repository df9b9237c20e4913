// The first proposal is for all the idle cards, and the pods that fit nowhere else. If its
// rehearsal leaves pods over, as for want of CPU, further ones are for the cards that it left
// unused.

#include "policies/planning/mig/mig_plan.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <utility>

#include "policies/planning/mig/mig_demand.h"

namespace slicepack {
namespace {

constexpr int kMostMigRounds = 8;

class MigPlanner {
 public:
  MigPlanner(ClusterSnapshot snapshot, const CutRules& rules, const Placing& placing)
      : snapshot_(std::move(snapshot)),
        nodes_(snapshot_.nodes),
        rules_(rules),
        placing_(placing),
        classes_(ClassesOf(snapshot_)) {}

  MigPlan Run() {
    FindIdleCards();
    Trial best = Try(original_);
    plan_.placed_before = best.placed;
    if (best.placed < plan_.pending && !cards_.empty()) {
      // With no slices on the idle cards, what is left over is what they are needed for.
      Trial trial = Try(Propose(Try(std::vector<Cut>(cards_.size()))));
      if (trial.placed > best.placed) best = std::move(trial);
      for (int round = 1; round < kMostMigRounds; ++round) {
        const std::vector<Cut> cuts = Propose(best);
        if (cuts == best.cuts) break;
        trial = Try(cuts);
        if (std::pair(trial.placed, Unchanged(trial)) <= std::pair(best.placed, Unchanged(best)))
          break;
        best = std::move(trial);
      }
    }
    Report(best);
    return std::move(plan_);
  }

 private:
  struct Card {
    size_t node = 0;
    int gpu = 0;
  };
  struct Trial {
    std::vector<Cut> cuts;  // By idle card.
    std::unique_ptr<Rehearsal> rehearsal;
    int placed = 0;
    std::vector<const InputPod*> unplaced;
  };

  void FindIdleCards() {
    Ledger ledger;
    snapshot_.LoadInto(ledger);
    for (size_t n = 0; n < nodes_.size(); ++n) {
      const Recuttable found = FindRecuttable(*ledger.FindNode(nodes_[n].name), rules_);
      if (!found.obstacle.empty()) plan_.skipped.push_back({nodes_[n].name, found.obstacle});
      const std::vector<Cut> cuts = CutsOf(nodes_[n]);
      for (const int gpu : found.gpus) {
        cards_.push_back({n, gpu});
        original_.push_back(cuts[gpu]);
      }
    }
    for (const InputPod& input_pod : snapshot_.input_pods)
      plan_.pending += input_pod.node.empty() && input_pod.pod->concerns_gpus() ? 1 : 0;
    if (cards_.empty() && plan_.skipped.empty())
      plan_.warnings.emplace_back("no GPU of the input is of a model that is known to have MIG");
  }

  int64_t Unchanged(const Trial& trial) const {
    int64_t cards = 0;
    for (size_t i = 0; i < cards_.size(); ++i) cards += trial.cuts[i] == original_[i] ? 1 : 0;
    return cards;
  }

  // The cuts of all the cards of each node that has idle ones.
  std::map<size_t, std::vector<Cut>> ByNode(const std::vector<Cut>& cuts) const {
    std::map<size_t, std::vector<Cut>> by_node;
    for (size_t i = 0; i < cards_.size(); ++i) {
      std::vector<Cut>& of_node = by_node[cards_[i].node];
      if (of_node.empty()) of_node = CutsOf(nodes_[cards_[i].node]);
      of_node[cards_[i].gpu] = cuts[i];
    }
    return by_node;
  }

  Trial Try(const std::vector<Cut>& cuts) {
    for (const auto& [n, of_node] : ByNode(cuts))
      snapshot_.nodes[n] = WithCuts(nodes_[n], of_node, rules_);
    Trial trial{cuts, std::make_unique<Rehearsal>(snapshot_, classes_, placing_)};
    for (const InputPod& input_pod : snapshot_.input_pods) {
      if (!input_pod.node.empty()) continue;
      const bool is_placed = trial.rehearsal->Submit(input_pod) != nullptr;
      if (!input_pod.pod->concerns_gpus()) continue;
      if (is_placed) {
        ++trial.placed;
      } else {
        trial.unplaced.push_back(&input_pod);
      }
    }
    return trial;
  }

  // Cuts for the cards that `trial` left unused, for the pods that it left over. Those cards start
  // again from the cuts that they really have.
  std::vector<Cut> Propose(const Trial& trial) const {
    std::map<int, WantedPods> by_class;
    for (const InputPod* input_pod : trial.unplaced) {
      if (!input_pod->pod->gpu.wants_gpu()) continue;
      ++by_class.try_emplace(classes_.IndexOf(*input_pod), WantedPods{input_pod->pod.get()})
            .first->second.count;
    }
    std::vector<WantedPods> wanted;
    std::deque<Pod> parts;  // A pod that requests several resources counts once for each.
    for (const auto& [pod_class, pods] : by_class) {
      if (!pods.example->gpu.is_plugin()) wanted.push_back(pods);
      for (const PluginRequest& request : pods.example->gpu.plugin) {
        parts.emplace_back(*pods.example).gpu.plugin = {request};
        wanted.push_back({&parts.back(), pods.count});
      }
    }

    std::vector<IdleCard> unused;
    std::vector<size_t> places;
    for (size_t i = 0; i < cards_.size(); ++i) {
      const NodeState& state = *trial.rehearsal->ledger().FindNode(nodes_[cards_[i].node].name);
      bool is_used = false;
      for (size_t d = 0; d < state.node.devices.size(); ++d) {
        is_used |=
            state.node.devices[d].gpu == cards_[i].gpu && state.usage.devices()[d].clients > 0;
      }
      if (is_used) continue;
      unused.push_back({&state, cards_[i].gpu, original_[i]});
      places.push_back(i);
    }
    std::vector<Cut> cuts = trial.cuts;
    std::vector<Cut> proposed = ProposeCuts(unused, wanted, rules_);
    for (size_t i = 0; i < places.size(); ++i) cuts[places[i]] = std::move(proposed[i]);
    return cuts;
  }

  void Report(const Trial& best) {
    plan_.placed = best.placed;
    for (const InputPod* input_pod : best.unplaced)
      CountUnplaced(*input_pod, best.rehearsal->WhyNot(*input_pod), plan_.unplaced);
    for (auto& [n, after] : ByNode(best.cuts)) {
      const Node& node = nodes_[n];
      MigPlan::Change change{.node = node.name, .before = CutsOf(node), .after = std::move(after)};
      if (change.before == change.after) continue;
      for (const Gpu& gpu : node.gpus) {
        change.indexes.push_back(gpu.index >= 0 ? gpu.index
                                                : static_cast<int>(change.indexes.size()));
      }
      plan_.changes.push_back(std::move(change));
    }
    std::ranges::sort(plan_.changes, {}, &MigPlan::Change::node);
    std::ranges::sort(plan_.skipped, {}, &MigPlan::Skipped::node);
  }

  ClusterSnapshot snapshot_;  // Its nodes are those of the latest trial.
  const std::vector<Node> nodes_;
  const CutRules& rules_;
  const Placing& placing_;
  const PodClasses classes_;
  std::vector<Card> cards_;
  std::vector<Cut> original_;
  MigPlan plan_;
};

}  // namespace

MigPlan PlanCuts(ClusterSnapshot snapshot, const CutRules& rules, const Placing& placing) {
  return MigPlanner(std::move(snapshot), rules, placing).Run();
}

}  // namespace slicepack
