// Random workloads with anti-affinity and topology spread, against a checker that counts afresh for
// every pod. It shares no code with the simulator, which reads the same workloads as manifests.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "policies/planning/rehearsal.h"
#include "policies/scoring/placer.h"
#include "simulations/engine/engine.h"
#include "tests/simulations/input_files.h"
#include "tests/simulations/peer_yaml.h"
#include "tests/support/seeded.h"

namespace slicepack {
namespace {

struct PlainNode {
  std::map<std::string, std::string> labels;
  bool is_tainted = false;
  bool is_cordoned = false;
};

struct PlainRule {
  std::string key;
  char app = 'a';
  bool by_version = false;
  std::string namespaces;  // Only for anti-affinity: empty for its own, one name, or "all".
  int max_skew = 1;
  int min_domains = 1;
  bool ignores_selector = false;
  bool honors_taints = false;
};

struct PlainWorkload {
  std::string name;  // Its first letter is the label `app`.
  std::string ns = "one";
  std::string version = "v1";
  std::string pool;  // Empty for any.
  bool tolerates = false;
  int priority = 0;
  std::vector<PlainRule> avoids;
  std::vector<PlainRule> spreads;
};

struct PlainPod {
  const PlainWorkload* workload = nullptr;
  std::string node;
};

struct PlainCluster {
  std::map<std::string, PlainNode> nodes;
  std::map<std::string, PlainPod> pods;  // By UID.

  static bool Selects(const PlainRule& rule, const PlainWorkload& owner,
                      const PlainWorkload& other) {
    const std::string& ns = rule.namespaces.empty() ? owner.ns : rule.namespaces;
    return other.name[0] == rule.app && (ns == "all" || ns == other.ns) &&
           (!rule.by_version || other.version == owner.version);
  }
  static bool IsInPool(const PlainWorkload& workload, const PlainNode& node) {
    return workload.pool.empty() || node.labels.at("pool") == workload.pool;
  }
  static bool IsTolerated(const PlainWorkload& workload, const PlainNode& node) {
    return !node.is_cordoned && (!node.is_tainted || workload.tolerates);
  }
  static bool HasKeys(const PlainWorkload& workload, const PlainNode& node) {
    return std::ranges::all_of(
        workload.spreads, [&](const PlainRule& rule) { return node.labels.contains(rule.key); });
  }

  // The labels that a new pod's node must not have.
  std::set<std::pair<std::string, std::string>> Forbidden(const PlainWorkload& mine) const {
    std::set<std::pair<std::string, std::string>> forbidden;
    for (const auto& [uid, pod] : pods) {
      const auto& labels = nodes.at(pod.node).labels;
      for (const auto& [owner, other] :
           {std::pair(&mine, pod.workload), std::pair(pod.workload, &mine)}) {
        for (const PlainRule& rule : owner->avoids) {
          if (Selects(rule, *owner, *other) && labels.contains(rule.key))
            forbidden.emplace(rule.key, labels.at(rule.key));
        }
      }
    }
    for (const PlainRule& rule : mine.spreads) {
      const auto is_counted = [&](const PlainNode& node) {
        return HasKeys(mine, node) && (rule.ignores_selector || IsInPool(mine, node)) &&
               (!rule.honors_taints || IsTolerated(mine, node));
      };
      std::map<std::string, int> counts;
      for (const auto& [name, node] : nodes) {
        if (is_counted(node)) counts[node.labels.at(rule.key)] = 0;
      }
      for (const auto& [uid, pod] : pods) {
        const PlainNode& node = nodes.at(pod.node);
        if (Selects(rule, mine, *pod.workload) && is_counted(node))
          ++counts[node.labels.at(rule.key)];
      }
      int least = std::ssize(counts) < rule.min_domains ? 0 : kNoLimit;
      for (const auto& [value, count] : counts) least = std::min(least, count);
      for (const auto& [value, count] : counts) {
        if (count + (Selects(rule, mine, mine) ? 1 : 0) - least > rule.max_skew)
          forbidden.emplace(rule.key, value);
      }
    }
    return forbidden;
  }

  // Where a new pod may go, if there is room.
  std::set<std::string> OpenTo(const PlainWorkload& mine) const {
    const auto forbidden = Forbidden(mine);
    std::set<std::string> open;
    for (const auto& [name, node] : nodes) {
      if (HasKeys(mine, node) && IsInPool(mine, node) && IsTolerated(mine, node) &&
          std::ranges::none_of(node.labels,
                               [&](const auto& label) { return forbidden.contains(label); })) {
        open.insert(name);
      }
    }
    return open;
  }

  // Each node has one GPU, and each pod takes a quarter.
  std::set<std::string> WithRoomFor(const PlainWorkload& mine) const {
    std::map<std::string, int> tenants;
    for (const auto& [uid, pod] : pods) ++tenants[pod.node];
    std::set<std::string> open = OpenTo(mine);
    std::erase_if(open, [&](const std::string& node) { return tenants[node] >= 4; });
    return open;
  }
};

PlainCluster RandomNodes(int count, Seeded& random) {
  PlainCluster cluster;
  for (int i = 0; i < count; ++i) {
    const std::string name = fmt::format("n{:03}", i);
    PlainNode& node = cluster.nodes[name] = {.labels = {{kByHost, name},
                                                        {"pool", random.OneIn(2) ? "p" : "q"},
                                                        {"rack", fmt::format("r{}", i * 3 / 4)}},
                                             .is_tainted = random.OneIn(12)};
    if (!random.OneIn(12)) node.labels[kByZone] = fmt::format("z{}", random.Between(1, 3));
  }
  return cluster;
}

std::vector<PlainWorkload> RandomWorkloads(Seeded& random) {
  std::vector<PlainWorkload> workloads(5);
  for (PlainWorkload& workload : workloads) {
    const auto letter = [&] { return random.Pick<char>({'a', 'b', 'c'}); };
    workload = {.name = fmt::format("{}{}", letter(), &workload - workloads.data()),
                .ns = random.OneIn(4) ? "two" : "one",
                .version = random.OneIn(2) ? "v1" : "v2",
                .pool = random.OneIn(4) ? "p" : "",
                .tolerates = random.OneIn(2),
                .priority = random.Between(0, 2)};
    for (const std::string key : {kByHost, kByZone, "rack"}) {
      const PlainRule rule{.key = key,
                           .app = random.OneIn(3) ? letter() : workload.name[0],
                           .by_version = random.OneIn(3)};
      if (random.OneIn(6)) {
        workload.avoids.emplace_back(rule).namespaces =
            random.Pick<std::string>({"", "", "two", "all"});
      } else if (random.OneIn(3)) {
        PlainRule& spread = workload.spreads.emplace_back(rule);
        spread.max_skew = random.Between(1, 2);
        spread.min_domains = random.Pick<int>({1, 1, 3, 7});
        spread.ignores_selector = random.OneIn(2);
        spread.honors_taints = random.OneIn(2);
      }
    }
  }
  return workloads;
}

std::string RuleYaml(const PlainRule& rule, const std::string& more) {
  return fmt::format("{{topologyKey: {}, labelSelector: {{matchLabels: {{app: {}}}}}, {}{}}}, ",
                     rule.key, rule.app, rule.by_version ? "matchLabelKeys: [version], " : "",
                     more);
}

std::string ObjectsOf(const PlainCluster& cluster, const std::vector<PlainWorkload>& workloads,
                      int replicas) {
  std::string yaml;
  for (const auto& [name, node] : cluster.nodes) {
    std::string labels;
    for (const auto& [key, value] : node.labels) labels += fmt::format("{}: {}, ", key, value);
    std::string object = T4Node(name, 1, labels);
    if (node.is_tainted)
      object.insert(object.find("status:"), "spec: {taints: [{key: t, effect: NoSchedule}]}, ");
    yaml += object;
  }
  for (const PlainWorkload& workload : workloads) {
    std::string terms;
    for (const PlainRule& rule : workload.avoids) {
      terms += RuleYaml(rule, rule.namespaces == "all" ? "namespaceSelector: {}"
                                                       : "namespaces: [" + rule.namespaces + "]");
    }
    std::string spreads;
    for (const PlainRule& rule : workload.spreads) {
      spreads += RuleYaml(
          rule, fmt::format("whenUnsatisfiable: DoNotSchedule, maxSkew: {}, minDomains: {}, {}{}",
                            rule.max_skew, rule.min_domains,
                            rule.ignores_selector ? "nodeAffinityPolicy: Ignore, " : "",
                            rule.honors_taints ? "nodeTaintsPolicy: Honor" : ""));
    }
    const std::string spec = fmt::format(
        "priority: {}, nodeSelector: {{{}}}, tolerations: [{}], topologySpreadConstraints: [{}], "
        "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{}]}}}}",
        workload.priority, workload.pool.empty() ? "" : "pool: " + workload.pool,
        workload.tolerates ? "{key: t, operator: Exists}" : "", spreads, terms);
    yaml += DeploymentYaml(
        {workload.name, replicas, spec, "0.25", workload.ns, "version: " + workload.version});
  }
  return yaml;
}

// Makes the same random changes to a Dispatcher and a PlainCluster, and compares their answers.
class TwinClusters {
 public:
  TwinClusters(PlainCluster plain, std::vector<PlainWorkload> workloads)
      : plain_(std::move(plain)),
        spare_nodes_(plain_.nodes),
        workloads_(std::move(workloads)),
        inputs_(ReadTexts({.nodes = ObjectsOf(plain_, workloads_, 1)})),
        classes_(ClassesOf(inputs_)),
        dispatcher_(inputs_, {.policy = "best-fit"}, classes_,
                    TieOrder(inputs_.nodes, kDefaultSeed), inputs_.LoadInto(ledger_)) {}

  void Step(Seeded& random) {
    const Node& node = inputs_.nodes[random.Between(0, static_cast<int>(inputs_.nodes.size()) - 1)];
    const NodeState* const state = ledger_.FindNode(node.name);
    if (state == nullptr) {
      dispatcher_.SetNode(node);
      plain_.nodes[node.name] = spare_nodes_.at(node.name);
    } else if (random.OneIn(40)) {
      while (!state->bookings.empty()) Release(*state->bookings[0]);
      dispatcher_.RemoveNode(*state);
      plain_.nodes.erase(node.name);
    } else if (random.OneIn(25)) {
      dispatcher_.SetCordon(*state, plain_.nodes.at(node.name).is_cordoned = !state->node.cordoned);
    } else if (random.OneIn(4) && !state->bookings.empty()) {
      Release(*state->bookings[0]);
    } else {
      Arrive(random.Between(0, static_cast<int>(workloads_.size()) - 1));
    }
  }

  int placed = 0;
  int refused_by_peers = 0;
  int preemptions = 0;

 private:
  void Release(const Booking& booking) {
    plain_.pods.erase(booking.pod->uid);
    const std::shared_ptr<const PodCore> pod = booking.pod;
    dispatcher_.Release(*pod);
  }

  // Best fit takes the fullest node, and of those the first.
  const NodeState* ExpectedBest(const PlainWorkload& workload, const Pod& pod) const {
    const std::set<std::string> open = plain_.WithRoomFor(workload);
    const NodeState* best = nullptr;
    double least = 0;
    for (const NodeState* state : dispatcher_.nodes()) {
      if (!open.contains(state->node.name)) continue;
      const double cost = Placer(BestFit(), pod).Place(state->node, state->usage).cost;
      if (best == nullptr || cost < least) std::tie(best, least) = std::pair(state, cost);
    }
    return best;
  }

  // Whether evicting every pod of lower priority from some node would let the pod in there.
  bool CouldPreempt(const PlainWorkload& workload) const {
    if (workload.priority == 0) return false;
    return std::ranges::any_of(plain_.nodes, [&](const auto& node) {
      PlainCluster after = plain_;
      const auto is_victim = [&](const auto& pod) {
        return pod.second.node == node.first && pod.second.workload->priority < workload.priority;
      };
      return std::erase_if(after.pods, is_victim) > 0 &&
             after.WithRoomFor(workload).contains(node.first);
    });
  }

  void Arrive(int index) {
    const PlainWorkload& workload = workloads_[index];
    const int pod_class = classes_.IndexOf(inputs_.input_pods[index]);
    auto pod = std::make_shared<Pod>(*inputs_.input_pods[index].pod);
    pod->uid = std::to_string(placed);
    const NodeState* host = dispatcher_.Best(*pod, pod_class);
    ASSERT_EQ(host, ExpectedBest(workload, *pod));
    if (host == nullptr) {
      const Reason reason = dispatcher_.NearestMiss(*pod, pod_class).reason;
      refused_by_peers +=
          reason == Reason::kAntiAffinity || reason == Reason::kTopologySpread ? 1 : 0;
      const auto found =
          dispatcher_.ChooseVictims(*pod, pod_class, dispatcher_.nodes(), {.checks_host = true});
      ASSERT_EQ(found.has_value(), CouldPreempt(workload));
      if (!found) return;
      host = found->node;
      for (const Booking* victim : found->victims) Release(*victim);
      ASSERT_TRUE(plain_.WithRoomFor(workload).contains(host->node.name));
      ++preemptions;
    }
    dispatcher_.Place(pod, pod_class, *host);
    plain_.pods[pod->uid] = {&workload, host->node.name};
    ++placed;
  }

  PlainCluster plain_;
  const std::map<std::string, PlainNode> spare_nodes_;
  const std::vector<PlainWorkload> workloads_;
  const Inputs inputs_;
  const PodClasses classes_;
  Ledger ledger_;
  Dispatcher dispatcher_;
};

TEST(PeersProperty, EachPodGoesAndPreemptsWhereTheCheckerSays) {
  int refused = 0;
  int preemptions = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    Seeded random(seed);
    PlainCluster nodes = RandomNodes(random.Between(2, 8), random);
    TwinClusters twins(std::move(nodes), RandomWorkloads(random));
    for (int step = 0; step < 120; ++step) {
      ASSERT_NO_FATAL_FAILURE(twins.Step(random)) << "seed " << seed << ", step " << step;
    }
    refused += twins.refused_by_peers;
    preemptions += twins.preemptions;
  }
  EXPECT_GT(refused, 500);
  EXPECT_GT(preemptions, 100);
}

// With pods on this many nodes, the index passes over whole groups of nodes at once.
TEST(PeersProperty, SoDoTheReplicasOfLargeWorkloads) {
  Seeded random(1);
  const PlainRule spread{.key = kByHost, .app = 'b', .max_skew = 2, .honors_taints = true};
  TwinClusters twins(RandomNodes(220, random),
                     {{.name = "a", .avoids = {{.key = "rack"}}},
                      {.name = "b",
                       .tolerates = true,
                       .spreads = {spread, {.key = kByZone, .app = 'b', .max_skew = 9}}},
                      {.name = "c", .avoids = {{.key = kByHost, .app = 'c'}}}});
  for (int step = 0; step < 1200; ++step) {
    ASSERT_NO_FATAL_FAILURE(twins.Step(random)) << "step " << step;
  }
  EXPECT_GT(twins.placed, 600);
  EXPECT_GT(twins.refused_by_peers, 20);
}

TEST(PeersProperty, AReplayBreaksNoAntiAffinityAndLeavesNoPodWaitingThatCouldRun) {
  constexpr int kReplicas = 6;
  int waiting = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    Seeded random(seed);
    PlainCluster plain = RandomNodes(random.Between(3, 8), random);
    const std::vector<PlainWorkload> workloads = RandomWorkloads(random);
    const std::string event =
        fmt::format("{{at: {}s, action: {}, nodes: n001}}", random.Between(0, 150),
                    random.OneIn(2) ? "lose" : "drain");
    Inputs inputs = ReadTexts(
        {.scenario = ScenarioText("", "", event), .nodes = ObjectsOf(plain, workloads, kReplicas)});
    plain.nodes.erase("n001");
    std::map<std::string, const InputPod*> by_name;
    for (InputPod& input_pod : inputs.input_pods) {
      input_pod.arrives_s = random.Between(0, 100);
      if (random.OneIn(2)) input_pod.runs_s = random.Between(1, 50);
      by_name[input_pod.pod->FullName()] = &input_pod;
    }

    std::vector<const PlainWorkload*> unplaced;
    const Outcome outcome = Simulate(inputs, {.mode = Mode::kReplay, .keep_details = true});
    for (const Outcome::Row& row : outcome.placements) {
      const InputPod* input_pod = by_name.at(row.pod);
      const PlainWorkload& workload = workloads[(input_pod - inputs.input_pods.data()) / kReplicas];
      if (row.node.empty()) {
        unplaced.push_back(&workload);
      } else if (!input_pod->runs_s) {
        PlainWorkload unspread = workload;
        unspread.spreads.clear();
        EXPECT_TRUE(plain.WithRoomFor(unspread).contains(row.node)) << "seed " << seed;
        plain.pods[row.pod] = {&workload, row.node};
      }
    }
    for (const PlainWorkload* workload : unplaced) {
      EXPECT_THAT(plain.WithRoomFor(*workload), testing::IsEmpty()) << "seed " << seed;
    }
    waiting += static_cast<int>(unplaced.size());
  }
  EXPECT_GT(waiting, 300);
}

}  // namespace
}  // namespace slicepack
