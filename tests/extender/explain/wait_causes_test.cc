// `status`, the metrics, the dashboard and `explain`, on clusters with every kind of node.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <httplib.h>

#include <nlohmann/json.hpp>
#include <regex>

#include "extender/explain/explanation.h"
#include "extender/monitor/monitor_routes.h"
#include "formats/discovery/discovery.h"
#include "model/util/text.h"
#include "policies/fit/fit.h"
#include "tests/extender/replica_fixture.h"
#include "tests/properties/messy_cluster.h"

namespace slicepack {
namespace {

struct World {
  std::map<std::string, Json> nodes;
  std::map<std::string, Json> bound;
  std::vector<Json> waiting;

  void LoadInto(Ledger& ledger) const {
    for (const auto& [name, node] : nodes) ledger.SetNode(Discover(ReadNodeObject(node), {}));
    for (const auto& [name, pod] : bound) ledger.Book(ReadPodObject(pod).ToBooking());
  }
};

Json CpuOnlyNode(const std::string& name) {
  Json node = {{"kind", "Node"}, {"metadata", {{"name", name}}}};
  node["status"]["capacity"] =
      node["status"]["allocatable"] = {{"cpu", "2"}, {"memory", "4Gi"}, {"pods", "9"}};
  return node;
}

Json RandomWaitingPod(const std::string& name, Seeded& random) {
  Json pod = RandomPod(name, random);
  pod["spec"]["schedulerName"] = "slicepack";
  if (random.OneIn(4)) pod["spec"]["nodeSelector"]["zone"] = random.Pick<std::string>({"a", "b"});
  if (random.OneIn(4)) pod["spec"]["tolerations"][0] = {{"key", "team"}, {"operator", "Exists"}};
  if (random.OneIn(8))
    pod["metadata"]["annotations"]["slicepack.io/models"] =
        random.Pick<std::string>({"A100", "T4"});
  if (random.OneIn(8))
    pod["spec"]["containers"][0]["resources"]["limits"]["cpu"] =
        random.Pick<std::string>({"15", "40"});
  if (random.OneIn(12)) pod["spec"]["schedulingGates"][0]["name"] = "example.com/quota";
  // What kube-scheduler says must not decide the reason.
  if (!random.OneIn(12)) {
    pod["status"]["conditions"][0] = {{"type", "PodScheduled"},
                                      {"message", "0/9 nodes are available: 9 Insufficient cpu."}};
  }
  return pod;
}

World RandomWorld(Seeded& random) {
  World world;
  for (int n = random.Between(1, 4); n > 0; --n) {
    const Machine machine = Machine::Random(fmt::format("n{}", n), random);
    Json& node = world.nodes[machine.name] = machine.Describe(random);
    node["metadata"]["labels"]["zone"] = random.Pick<std::string>({"a", "b"});
    if (random.OneIn(5)) node["spec"]["unschedulable"] = true;
    for (const char* key : {"team", "spot"}) {
      if (random.OneIn(5))
        node["spec"]["taints"].push_back({{"key", key}, {"effect", "NoSchedule"}});
    }
    for (int p = random.Between(0, 3); p > 0; --p) {
      const std::string name = fmt::format("on-{}-{}", n, p);
      Json& pod = world.bound["default/" + name] = RandomBoundPod(name, machine, random);
      pod["metadata"].erase("deletionTimestamp");
    }
  }
  for (int n = random.Between(0, 2); n > 0; --n)
    world.nodes[fmt::format("c{}", n)] = CpuOnlyNode(fmt::format("c{}", n));
  while (world.waiting.size() < 8) {
    Json pod = RandomWaitingPod(fmt::format("p{}", world.waiting.size()), random);
    if (ReadPodObject(pod).pod->concerns_gpus()) world.waiting.push_back(std::move(pod));
  }
  return world;
}

// The server's read-only routes. As in the real one, the ledger's nodes have no labels.
class ServedWorld {
 public:
  explicit ServedWorld(const World& world) {
    for (const auto& [name, object] : world.nodes) {
      Node node = Discover(ReadNodeObject(object), {});
      auto labels = std::make_shared<const PackedLabels>(std::exchange(node.labels, {}));
      state_.LockCache()->SetNode(std::move(node), std::move(labels));
    }
    for (const auto& [name, pod] : world.bound) state_.LockCache()->ObservePod(ReadPodObject(pod));
    for (const Json& pod : world.waiting) state_.LockCache()->ObservePod(ReadPodObject(pod));
    readiness_.SetReady();
    routes_.AddMetricsRoute(http_);
    routes_.AddDashboardRoutes(http_);
    http_.Start();
  }

  std::string Get(const std::string& path) const {
    return httplib::Client("127.0.0.1", http_.port()).Get(path)->body;
  }

 private:
  SchedulerState state_{std::make_shared<BestFit>()};
  Meters meters_;
  Readiness readiness_;
  FakeClusterApi api_;
  Leadership leadership_{api_, kRealTime, {}, nullptr};
  MonitorRoutes routes_{{}, state_, meters_, readiness_, leadership_};
  HttpServer http_{{"127.0.0.1", 0}};
};

Json ExplainIn(const World& world, const Json& pod) {
  Ledger ledger;
  world.LoadInto(ledger);
  return Explain(ReadPodObject(pod), {ledger, DisruptionBudgets()}, {});
}

TEST(WaitCauses, TheFourViewsAgreeAndNeverSayThatABlockedPodFits) {
  std::set<std::string> seen;
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Seeded random(seed);
    const World world = RandomWorld(random);
    const ServedWorld server(world);
    const Json page = ParseJson(server.Get("/v1/summary"))["pending"];

    Ledger ledger;
    world.LoadInto(ledger);
    std::vector<PodObject> objects(world.waiting.size());
    std::ranges::transform(world.waiting, objects.begin(), ReadPodObject);
    const Summary status{.pending = SurveyWaiting(objects, ledger)};
    ASSERT_EQ(SummaryDocument(status, 99)["pending"], page);

    ASSERT_EQ(page.size(), world.waiting.size());
    std::map<std::string, int> counts;
    for (const Json& row : page) {
      const std::string& name = StringAt(row, "pod");
      const Json explained = ExplainIn(world, world.waiting[name.back() - '0']);
      ASSERT_EQ(explained["reason"], row["reason"]) << explained;
      ASSERT_EQ(explained["message"], row["message"]);
      ASSERT_TRUE(explained["outcome"] != "fits" || row["reason"] == "not_tried");
      if (explained.contains("remedies") && row["reason"] != "gated" &&
          row["reason"] != "not_tried") {
        ASSERT_EQ(explained["refusals"][0]["reason"], row["reason"]);
      }
      const Json served = ParseJson(server.Get("/v1/explain?pod=" + name))["pods"][0];
      for (const char* field : {"reason", "message", "refusals"})
        ASSERT_EQ(At(served, field), At(explained, field));
      ++counts[row["reason"]];
    }
    const std::string metrics = server.Get("/metrics");
    for (const auto& [reason, pods] : counts) {
      ASSERT_THAT(metrics, testing::HasSubstr(fmt::format(
                               "slicepack_pending_pods{{reason=\"{}\"}} {}\n", reason, pods)));
      seen.insert(reason);
    }
  }
  EXPECT_THAT(seen, testing::IsSupersetOf({"gated", "not_tried", "other", "taint", "node_cordoned",
                                           "gpu_cordoned", "node_selector", "model",
                                           "node_too_small", "cpu_exhausted", "share_exhausted"}));
}

TEST(WaitCauses, ANodeThatCouldNeverHoldThePodChangesNothing) {
  int compared = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    Seeded random(seed);
    const World world = RandomWorld(random);
    World larger = world;
    larger.nodes["a-cpu"] = CpuOnlyNode("a-cpu");
    Json& tiny = larger.nodes["a-tiny"] = Machine{"a-tiny"}.Describe(random);
    tiny["status"]["allocatable"]["cpu"] = "100m";
    tiny["spec"]["taints"][0] = {{"key", "other"}, {"effect", "NoSchedule"}};
    for (const Json& pod : world.waiting) {
      const Json before = ExplainIn(world, pod);
      const Json& refusals = ArrayAt(before, "refusals");
      if (refusals.empty() || refusals[0]["couldHold"] == false ||
          ReadPodObject(pod).pod->resources.cpu_milli == 0)
        continue;
      ASSERT_EQ(ExplainIn(larger, pod)["message"], before["message"]) << "seed " << seed;
      ++compared;
    }
  }
  EXPECT_GT(compared, 200);
}

// Does what the remedy's words say, as the pod's owner would.
void Follow(const Json& remedy, Json& pod, World& world) {
  const std::string& change = StringAt(remedy, "change");
  const std::string& message = StringAt(remedy, "message");
  const auto word = [&](const char* pattern) {
    std::smatch match;
    EXPECT_TRUE(std::regex_search(message, match, std::regex(pattern))) << message;
    return match.str(1);
  };
  Json& asks = pod["metadata"]["annotations"];
  Json& limits = pod["spec"]["containers"][0]["resources"]["limits"];
  Json& node = world.nodes.at(remedy["node"]);
  if (message.starts_with("a slicepack.io/")) {
    asks[word("^a (\\S+)")] = word(" of (\\S+) or less");
  } else if (change == "count") {
    limits[word("limit on (\\S+)")] = word(" of (\\S+) or less");
  } else if (change == "cpu") {
    limits["cpu"] = word(" of (\\S+) or less");
  } else if (change == "models" || change == "separate") {
    asks.erase(word("^no (\\S+),"));
  } else if (change == "nodeSelector") {
    pod["spec"].erase("nodeSelector");
  } else if (change == "resource") {
    limits[word("limit of (\\S+):")] = word(": (\\d+)");
    for (const char* key : {"slicepack.io/mig", "slicepack.io/count"}) asks.erase(key);
  } else if (change == "toleration") {
    for (const std::string& key : Split(word("taints? (.*), on "), ",")) {
      pod["spec"]["tolerations"].push_back({{"key", key}, {"operator", "Exists"}});
    }
  } else if (change == "uncordon") {
    node["spec"].erase("unschedulable");
  } else if (change == "uncordonGpus") {
    node["metadata"]["annotations"].erase("slicepack.io/cordon");
  } else if (change == "departures") {
    for (const std::string& name : Split(word("end of (.*), on "), ","))
      EXPECT_EQ(world.bound.erase(name), 1);
  } else {
    ASSERT_EQ(change, "anotherNode");
    Json another = node;
    another["metadata"]["name"] = "another";
    world.nodes["another"] = std::move(another);
  }
}

TEST(WaitCauses, EachRemedyMakesThePodPassFilter) {
  std::map<std::string, int> followed;
  for (unsigned seed = 0; seed < 300; ++seed) {
    Seeded random(seed);
    const World world = RandomWorld(random);
    for (const Json& waiting : world.waiting) {
      const Json explained = ExplainIn(world, waiting);
      for (const Json& remedy : ArrayAt(explained, "remedies")) {
        World changed = world;
        Json pod = waiting;
        Follow(remedy, pod, changed);
        Ledger ledger;
        changed.LoadInto(ledger);
        const NodeState& state = *ledger.FindNode(
            remedy["change"] == "anotherNode" ? "another" : StringAt(remedy, "node"));
        const PodObject object = ReadPodObject(pod);
        ASSERT_TRUE(CheckGpuFit(state, *object.pod).fits() &&
                    CheckHostFit(state.node, state.usage, *object.pod).fits())
            << "seed " << seed << ": " << remedy << " for " << waiting << object.pod->request_error;
        ++followed[remedy["change"]];
      }
    }
  }
  EXPECT_GE(followed.size(), 12) << testing::PrintToString(followed);
}

}  // namespace
}  // namespace slicepack
