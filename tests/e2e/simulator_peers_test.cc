// The simulator's anti-affinity and topology spread, against those of the real kube-scheduler.
#include <sstream>

#include "tests/e2e/support/stack.h"

namespace slicepack {
namespace {

constexpr const char* kZoneKey = "topology.kubernetes.io/zone";
constexpr const char* kHostKey = "kubernetes.io/hostname";

// Zone a has two nodes and b has one. The only node of c is tainted, and one node has no zone.
std::vector<Json> NodesInZones() {
  std::vector<Json> nodes;
  for (const std::string name : {"a1", "a2", "b1", "c1", "none"}) {
    Json& node = nodes.emplace_back(T4Node(name, 4));
    if (name != "none") node["metadata"]["labels"][kZoneKey] = name.substr(0, 1);
    if (name == "c1")
      node["spec"]["taints"] = ParseJson(R"([{"key": "t", "effect": "NoSchedule"}])");
  }
  return nodes;
}

Json RuleAbout(const std::string& app, const std::string& key, std::string_view more) {
  Json rule = Patched({{"topologyKey", key}}, more);
  rule["labelSelector"]["matchLabels"]["app"] = app;
  return rule;
}

Json AvoidSpec(const std::string& app, const std::string& key) {
  Json spec;
  spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
      Json::array({RuleAbout(app, key, "{}")});
  return spec;
}

Json SpreadSpec(const std::string& app, const std::string& key, std::string_view more = "{}") {
  Json rule = {{"maxSkew", 1}, {"whenUnsatisfiable", "DoNotSchedule"}};
  rule.update(RuleAbout(app, key, more));
  return {{"topologySpreadConstraints", Json::array({rule})}};
}

struct PeerWorkload {
  std::string app;
  Json spec;
  int placed = 0;  // Of six replicas, whichever nodes they choose.
};

std::vector<PeerWorkload> PeerWorkloads() {
  const char* in_a = R"({"nodeSelector": {"topology.kubernetes.io/zone": "a"}})";
  return {
      {"host", AvoidSpec("host", kHostKey), 4},
      // The second of these has no rule, but the first keeps it off the only node that it may use.
      {"shy",
       Patched(AvoidSpec("shunned", kHostKey),
               R"({"nodeSelector": {"kubernetes.io/hostname": "b1"}})"),
       6},
      {"shunned", ParseJson(R"({"nodeSelector": {"kubernetes.io/hostname": "b1"}})"), 0},
      {"zone", Patched(AvoidSpec("zone", kZoneKey), in_a), 1},
      // The tainted zone counts, and stays empty.
      {"even", SpreadSpec("even", kZoneKey), 2},
      {"skew", SpreadSpec("skew", kZoneKey, R"({"maxSkew": 2})"), 4},
      {"taints", SpreadSpec("taints", kZoneKey, R"({"nodeTaintsPolicy": "Honor"})"), 6},
      {"domains",
       SpreadSpec("domains", kZoneKey, R"({"nodeTaintsPolicy": "Honor", "minDomains": 3})"), 2},
      {"selected", Patched(SpreadSpec("selected", kHostKey), in_a), 6},
      {"ignored",
       Patched(SpreadSpec("ignored", kHostKey, R"({"nodeAffinityPolicy": "Ignore"})"), in_a), 2},
      // Each replica has a value of its own for this key.
      {"keys", SpreadSpec("keys", kZoneKey, R"({"matchLabelKeys": ["replica"]})"), 6},
  };
}

std::vector<Json> ReplicasOf(const PeerWorkload& workload) {
  Json pattern = PodJson(workload.app, {{"share", "0.05"}});
  pattern["spec"].update(workload.spec);
  std::vector<Json> pods = Copies(pattern, 6);
  for (Json& pod : pods)
    pod["metadata"]["labels"] = {{"app", workload.app}, {"replica", NameOf(pod)}};
  return pods;
}

// In a file of placements, a pod that has no node is followed by two commas.
int PlacedIn(const std::string& placements, const std::string& prefix) {
  std::istringstream rows(placements);
  int placed = 0;
  for (std::string row; std::getline(rows, row);) {
    placed += row.starts_with(prefix) && row.find(",,") == std::string::npos ? 1 : 0;
  }
  return placed;
}

TEST(SimulatorPeers, PlacesAsManyReplicasAsKubeScheduler) {
  Stack stack;
  stack.Start(NodesInZones());
  Json objects = NodesInZones();
  for (const PeerWorkload& workload : PeerWorkloads()) {
    for (const Json& pod : ReplicasOf(workload)) objects.push_back(pod);
  }
  const TempDir& folder = stack.cluster().folder();
  const std::string placements = folder.path() / "placements.csv";
  const RunResult simulated =
      RunProgram({BuiltProgram("slicepack-sim"), "run", "--nodes=-", "--placements", placements},
                 {.input = DumpJson(objects)});
  ASSERT_EQ(simulated.exit_code, 0) << simulated.err;
  EXPECT_EQ(simulated.err, "");

  for (const PeerWorkload& workload : PeerWorkloads()) {
    const std::string prefix = workload.app + "-";
    EXPECT_EQ(PlacedIn(FileText(placements), prefix), workload.placed) << workload.app;
    stack.CreateAll(ReplicasOf(workload));
    stack.AwaitSettled(prefix, workload.placed);
  }
  for (const PeerWorkload& workload : PeerWorkloads()) {
    EXPECT_EQ(stack.CountBound(workload.app + "-"), workload.placed) << workload.app;
  }
}

}  // namespace
}  // namespace slicepack
