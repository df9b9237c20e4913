// A quick pass by best fit proposes some nodes to empty. A rehearsal under the real policy then
// strikes out those whose pods find no place, until one passes from its first move to its last.
// This is repeated with the nodes in other orders, as often as the size of the cluster allows.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "model/util/hash.h"
#include "policies/planning/defrag/defrag_plan.h"

namespace slicepack {
namespace {

// In nodes and pods, summed over the rehearsals. It is a count, so that results do not depend on
// the machine.
constexpr int64_t kDefragEffort = 150'000;
constexpr int kMostProposals = 48;

// A node that only has pods that may move.
struct Source {
  const Node* node = nullptr;
  std::vector<const InputPod*> input_pods;
  double worth = 0;
  double load = 0;  // In GPUs.
  std::map<const DisruptionBudget*, int> evictions;
};
using Sources = std::vector<const Source*>;

// What is left of the limits on a plan, once it has emptied some sources.
struct PlanLimits {
  int moves = 0;
  BudgetCountdown budgets;

  Obstacle Check(const Source& source) const {
    for (const auto& [budget, evictions] : source.evictions) {
      if (evictions > budgets.Left(*budget)) return Obstacle::kBudget;
    }
    return std::ssize(source.input_pods) > moves ? Obstacle::kMaxMoves : Obstacle::kNone;
  }

  void Take(const Source& source) {
    moves -= static_cast<int>(source.input_pods.size());
    for (const auto& [budget, evictions] : source.evictions) budgets.spent[budget] += evictions;
  }
};

// More is better.
std::pair<int64_t, int64_t> MeritOf(const Sources& sources) {
  std::pair<int64_t, int64_t> merit;
  for (const Source* source : sources) {
    merit.first += std::max<int64_t>(1, std::llround(source->worth * 1e6));
    merit.second -= std::ssize(source->input_pods);
  }
  return merit;
}

class NodeFreer {
 public:
  NodeFreer(const MovableCluster& cluster, const Placing& placing, int max_moves)
      : cluster_(cluster),
        snapshot_(cluster.snapshot()),
        placing_(placing),
        max_moves_(max_moves) {}

  DefragPlan Run() {
    FindSources();
    Sources best;
    std::set<Sources> tried;
    for (int round = 0; round < kMostProposals && effort_ < kDefragEffort && !sources_.empty();
         ++round) {
      Sources proposal = Propose(InOrder(round));
      Sources key = proposal;
      std::ranges::sort(key);
      if (!tried.insert(std::move(key)).second) continue;
      for (int strikes = 0; MeritOf(proposal) > MeritOf(best); ++strikes) {
        if (Rehearse(proposal, strikes)) best = proposal;
      }
    }
    Explain(best);
    return std::move(plan_);
  }

 private:
  void FindSources() {
    const bool is_priced = std::ranges::all_of(snapshot_.nodes, [&](const Node& node) {
      return node.gpus.empty() || snapshot_.hourly_prices.contains(node.name);
    });
    for (const Node& node : snapshot_.nodes) {
      if (node.gpus.empty()) continue;
      Source source{&node, cluster_.Tenants(node.name),
                    is_priced ? snapshot_.hourly_prices.at(node.name)
                              : static_cast<double>(node.gpus.size())};
      const auto stuck = std::ranges::find_if(source.input_pods, [&](const InputPod* input_pod) {
        return cluster_.ObstacleOf(*input_pod) != Obstacle::kNone;
      });
      if (source.input_pods.empty()) {
        plan_.empty_nodes.push_back(node.name);
      } else if (snapshot_.lasting_nodes.contains(node.name)) {
        plan_.kept_nodes.push_back({node.name, Obstacle::kLastingNode});
      } else if (stuck != source.input_pods.end()) {
        plan_.kept_nodes.push_back(
            {node.name, cluster_.ObstacleOf(**stuck), (*stuck)->pod->FullName()});
      } else {
        BudgetCountdown countdown = cluster_.countdown();
        for (const InputPod* input_pod : source.input_pods) {
          source.load += cluster_.classes().GpusOf(*input_pod);
          countdown.Spend(*input_pod->pod);
        }
        source.evictions = std::move(countdown.spent);
        sources_.push_back(std::move(source));
      }
    }
  }

  // The most promising first: by worth for each move, for each GPU to be found room for, or alone.
  // Later rounds add noise.
  Sources InOrder(int round) const {
    constexpr int kMeasures = 3;
    std::vector<std::pair<double, const Source*>> ranked;
    for (const Source& source : sources_) {
      const auto moves = static_cast<double>(source.input_pods.size());
      const double burdens[kMeasures] = {source.load + 0.25 * moves, moves + 0.01 * source.load,
                                         1 + 0.01 * source.load};
      const auto draw = static_cast<double>(HashOf(round, ranked.size()) % 1024) / 1024;
      const double noise = round < kMeasures ? 1 : std::exp(draw * round / 16);
      ranked.emplace_back(-noise * source.worth / burdens[round % kMeasures], &source);
    }
    std::ranges::sort(ranked);
    Sources order;
    for (const auto& [rank, source] : ranked) order.push_back(source);
    return order;
  }

  // Filling an empty node to free another gains little, so the empty ones are closed.
  void Begin(Rehearsal& rehearsal) {
    effort_ += std::ssize(snapshot_.nodes) + std::ssize(snapshot_.input_pods);
    for (const std::string& node : plan_.empty_nodes) rehearsal.SetCordon(node, true);
  }

  // A pod may hop from node to node here. It moves only once when they are all cordoned together.
  Sources Propose(const Sources& order) {
    Rehearsal sketch(snapshot_, cluster_.classes(), {.policy = "best-fit", .seed = placing_.seed});
    Begin(sketch);
    PlanLimits left{max_moves_, cluster_.countdown()};
    std::map<const Node*, std::vector<const InputPod*>> guests;
    Sources chosen;
    for (const Source* source : order) {
      if (left.Check(*source) != Obstacle::kNone) continue;
      const Node& node = sketch.ledger().FindNode(source->node->name)->node;
      std::vector<const InputPod*> input_pods = guests[&node];
      input_pods.insert(input_pods.end(), source->input_pods.begin(), source->input_pods.end());
      cluster_.SortHardestFirst(input_pods);
      sketch.SetCordon(source->node->name, true);
      std::vector<const Node*> hosts;
      while (hosts.size() < input_pods.size()) {
        const NodeState* host = sketch.Evict(*input_pods[hosts.size()]);
        if (host == nullptr) break;
        hosts.push_back(&host->node);
      }
      if (hosts.size() < input_pods.size()) {
        sketch.Undo();
        sketch.SetCordon(source->node->name, source->node->cordoned);
        continue;
      }
      sketch.Commit();
      for (size_t i = 0; i < input_pods.size(); ++i) guests[hosts[i]].push_back(input_pods[i]);
      left.Take(*source);
      chosen.push_back(source);
    }
    return chosen;
  }

  // If every pod finds a place, their moves become the plan's. Otherwise `sources` loses some.
  bool Rehearse(Sources& sources, int strikes) {
    Rehearsal rehearsal(snapshot_, cluster_.classes(), placing_);
    Begin(rehearsal);
    std::vector<const InputPod*> input_pods;
    StringMap<const Source*> closed;
    for (const Source* source : sources) {
      rehearsal.SetCordon(source->node->name, true);
      closed[source->node->name] = source;
      input_pods.insert(input_pods.end(), source->input_pods.begin(), source->input_pods.end());
    }
    cluster_.SortHardestFirst(input_pods);
    std::vector<DefragPlan::Move> moves;
    for (const InputPod* input_pod : input_pods) {
      if (!closed.contains(input_pod->node)) continue;
      if (const NodeState* host = rehearsal.Evict(*input_pod)) {
        moves.push_back({input_pod->pod, input_pod->node, host->node.name});
      } else {
        rehearsal.SetCordon(input_pod->node,
                            closed.extract(input_pod->node).mapped()->node->cordoned);
      }
    }
    if (closed.size() == sources.size()) {
      plan_.moves = std::move(moves);
      return true;
    }
    std::erase_if(sources, [&](const Source* one) { return !closed.contains(one->node->name); });
    // Each rehearsal may fail on another pod, so later ones leave more room to spare.
    const size_t spare = (size_t{1} << std::min(strikes, 24)) / 8;
    sources.resize(sources.size() - std::min(spare, sources.size()));
    return false;
  }

  void Explain(const Sources& best) {
    PlanLimits left{max_moves_, cluster_.countdown()};
    if (!best.empty()) plan_.hourly_saving = 0;
    for (const Source* source : best) {
      const Node& node = *source->node;
      left.Take(*source);
      plan_.freed_nodes.push_back(node.name);
      plan_.freed_gpus += static_cast<int>(node.gpus.size());
      if (!node.cordoned) plan_.cordons.push_back(node.name);
      const auto price = snapshot_.hourly_prices.find(node.name);
      if (price == snapshot_.hourly_prices.end()) plan_.hourly_saving.reset();
      if (plan_.hourly_saving) *plan_.hourly_saving += price->second;
    }
    const std::set<const Source*> freed(best.begin(), best.end());
    for (const Source& source : sources_) {
      if (freed.contains(&source)) continue;
      const Obstacle limit = left.Check(source);
      plan_.kept_nodes.push_back(
          {source.node->name, limit == Obstacle::kNone ? Obstacle::kNoRoom : limit});
    }
    for (const Node& node : snapshot_.nodes) {
      if (best.empty() || node.cordoned || node.gpus.empty()) continue;
      if (cluster_.Tenants(node.name).empty()) plan_.uncordons.push_back(node.name);
    }
    plan_.cordons.insert(plan_.cordons.end(), plan_.uncordons.begin(), plan_.uncordons.end());
    for (auto* names : {&plan_.freed_nodes, &plan_.empty_nodes, &plan_.cordons, &plan_.uncordons}) {
      std::ranges::sort(*names);
    }
    std::ranges::sort(plan_.kept_nodes, {}, &DefragPlan::Kept::node);
  }

  const MovableCluster& cluster_;
  const ClusterSnapshot& snapshot_;
  const Placing& placing_;
  int max_moves_;
  std::vector<Source> sources_;
  int64_t effort_ = 0;
  DefragPlan plan_;
};

}  // namespace

DefragPlan FreeNodes(const MovableCluster& cluster, const Placing& placing, int max_moves) {
  return NodeFreer(cluster, placing, max_moves).Run();
}

}  // namespace slicepack
