// Required anti-affinity and topology spread, in cases small enough to check by hand.
#include <fmt/format.h>

#include "simulations/engine/engine.h"
#include "tests/simulations/input_files.h"
#include "tests/simulations/peer_yaml.h"

namespace slicepack {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

Outcome RunOf(const std::string& objects) {
  return Simulate(ReadTexts({.nodes = objects}), {.policy = "best-fit", .keep_details = true});
}

// The node of each pod that arrived, or "-".
std::string HostsOf(const Outcome& outcome) {
  std::vector<std::string> hosts;
  hosts.reserve(outcome.placements.size());
  for (const Outcome::Row& row : outcome.placements)
    hosts.push_back(row.node.empty() ? "-" : row.node);
  return fmt::format("{}", fmt::join(hosts, " "));
}

std::string HostsOf(const std::string& objects) { return HostsOf(RunOf(objects)); }

std::string ThreeNodesInTwoZones() { return ZonedNode("a1") + ZonedNode("a2") + ZonedNode("b1"); }

TEST(AntiAffinity, KeepsReplicasToOneADomainAndSaysSo) {
  const Outcome by_host =
      RunOf(ThreeNodesInTwoZones() + DeploymentYaml({"w", 4, Avoiding("w", kByHost)}));
  EXPECT_EQ(HostsOf(by_host), "a1 a2 b1 -");
  EXPECT_THAT(by_host.unplaced_by_reason, ElementsAre(Pair(HasSubstr("anti-affinity"), 1)));
  EXPECT_EQ(HostsOf(ThreeNodesInTwoZones() + DeploymentYaml({"w", 3, Avoiding("w", kByZone)})),
            "a1 b1 -");
  // A node without the label is in no domain.
  EXPECT_EQ(HostsOf(T4Node("n", 1) + DeploymentYaml({"w", 2, Avoiding("w", kByZone)})), "n n");
}

TEST(AntiAffinity, IsNotBlamedWhereThereIsNoRoomAnyway) {
  EXPECT_THAT(RunOf(ZonedNode("a1") + DeploymentYaml({"w", 2, Avoiding("w", kByHost), "0.6"}))
                  .unplaced_by_reason,
              ElementsAre(Pair(HasSubstr("free share"), 1)));
}

TEST(AntiAffinity, OfARunningPodRepelsThoseThatItSelectsEvenWhileItLeaves) {
  for (const char* metadata : {"", "deletionTimestamp: '2026-01-01T00:00:00Z'"}) {
    const std::string shy =
        PodYaml({.name = "s", .node = "a1", .metadata = metadata, .spec = Avoiding("w", kByZone)});
    EXPECT_EQ(HostsOf(ThreeNodesInTwoZones() + shy + DeploymentYaml({"x"}) + DeploymentYaml({"w"})),
              "a1 b1");
  }
}

TEST(AntiAffinity, KeepsToItsNamespaces) {
  const auto hosts = [](const std::string& more, const std::string& objects = "") {
    return HostsOf(ZonedNode("a1") + objects +
                   DeploymentYaml({"s", 1, Avoiding("w", kByHost, more)}) + DeploymentYaml({"w"}) +
                   DeploymentYaml({.name = "w", .ns = "other"}));
  };
  EXPECT_EQ(hosts(""), "a1 - a1");
  EXPECT_EQ(hosts("namespaces: [other]"), "a1 a1 -");
  EXPECT_EQ(hosts("namespaceSelector: {}"), "a1 - -");
  EXPECT_EQ(hosts("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: other}}"),
            "a1 a1 -");
  const std::string by_team = "namespaceSelector: {matchLabels: {team: ml}}";
  const std::string labelled =
      "---\n{kind: Namespace, metadata: {name: other, labels: {team: ml}}}\n";
  EXPECT_EQ(hosts(by_team, labelled), "a1 a1 -");
  EXPECT_EQ(hosts(by_team + ", namespaces: [default]", labelled), "a1 - -");
}

TEST(AntiAffinity, WarnsOfNamespacesWhoseLabelsItLacks) {
  const std::string objects =
      ZonedNode("a1") +
      DeploymentYaml(
          {"s", 2, Avoiding("w", kByHost, "namespaceSelector: {matchLabels: {team: ml}}")}) +
      DeploymentYaml({"w"}) + DeploymentYaml({"x"});
  const Inputs inputs = ReadTexts({.nodes = objects});
  EXPECT_THAT(inputs.warnings, ElementsAre(HasSubstr("namespaceSelector is not modelled")));
  EXPECT_EQ(inputs.input_pods[0].caveat, InputPod::Caveat::kUnchecked);
  EXPECT_EQ(inputs.input_pods[2].caveat, InputPod::Caveat::kUnchecked);
  EXPECT_EQ(inputs.input_pods[3].caveat, InputPod::Caveat::kNone);
  EXPECT_THAT(
      ReadTexts({.nodes = objects + "---\n{kind: Namespace, metadata: {name: default}}"}).warnings,
      IsEmpty());
}

TEST(AntiAffinity, TakesLabelKeysFromItsOwnPod) {
  const auto hosts = [](const std::string& more) {
    const std::string rule = Avoiding("w", kByHost, more);
    return HostsOf(ZonedNode("a1") +
                   DeploymentYaml({.name = "w1", .replicas = 2, .spec = rule, .labels = "v: one"}) +
                   DeploymentYaml({.name = "w2", .spec = rule, .labels = "v: two"}));
  };
  EXPECT_EQ(hosts("matchLabelKeys: [absent]"), "a1 - -");
  EXPECT_EQ(hosts("matchLabelKeys: [v]"), "a1 - a1");
  EXPECT_EQ(hosts("mismatchLabelKeys: [v]"), "a1 a1 -");
  // Each Deployment will give its pods a hash of its own.
  EXPECT_EQ(hosts("matchLabelKeys: [pod-template-hash]"), "a1 - a1");
}

TEST(TopologySpread, WaitsForTheEmptiestZoneAndSaysSo) {
  const Outcome outcome = RunOf(ZonedNode("a1", 4) + ZonedNode("b1") +
                                DeploymentYaml({"w", 4, Spreading("w", kByZone), "1"}));
  EXPECT_EQ(HostsOf(outcome), "b1 a1 a1 -");
  EXPECT_THAT(outcome.unplaced_by_reason,
              ElementsAre(Pair(HasSubstr("ruled out by the pod's topology spread"), 1)));
  EXPECT_THAT(
      RunOf(T4Node("n", 1) + DeploymentYaml({"w", 1, Spreading("w", kByZone)})).unplaced_by_reason,
      ElementsAre(Pair(HasSubstr("lacked the label"), 1)));
}

TEST(TopologySpread, CountsTheDomainsThatItsPoliciesName) {
  std::string tainted = ZonedNode("b1");
  tainted.insert(tainted.find("status:"), "spec: {taints: [{key: t, effect: NoSchedule}]}, ");
  const auto hosts = [&](const std::string& more, const std::string& spec = "") {
    return HostsOf(ZonedNode("a1", 1, "pool: p") + tainted +
                   DeploymentYaml({"w", 2, Spreading("w", kByZone, more) + spec}));
  };
  EXPECT_EQ(hosts(""), "a1 -");
  EXPECT_EQ(hosts("nodeTaintsPolicy: Honor"), "a1 a1");
  EXPECT_EQ(hosts("nodeTaintsPolicy: Honor, minDomains: 2"), "a1 -");
  EXPECT_EQ(hosts("", "nodeSelector: {pool: p}"), "a1 a1");
  EXPECT_EQ(hosts("nodeAffinityPolicy: Ignore", "nodeSelector: {pool: p}"), "a1 -");
}

TEST(TopologySpread, DoesNotCountAPodThatIsLeaving) {
  const auto hosts = [](const std::string& metadata) {
    return HostsOf(ZonedNode("a1") + ZonedNode("b1") +
                   PodYaml({.name = "w", .node = "a1", .metadata = metadata}) +
                   DeploymentYaml({"web", 1, Spreading("w", kByZone)}));
  };
  EXPECT_EQ(hosts(""), "b1");
  EXPECT_EQ(hosts("deletionTimestamp: '2026-01-01T00:00:00Z'"), "a1");
}

TEST(Peers, APodPreemptsThoseOnItsNodeButNotThoseElsewhereInTheZone) {
  const std::string low = PodYaml({"w", "a1"}) + PodYaml({"x", "a1"});
  const std::string urgent = "priority: 9, " + Avoiding("w", kByZone);
  const Outcome outcome = RunOf(ZonedNode("a1") + low + DeploymentYaml({"u", 1, urgent}));
  EXPECT_EQ(outcome.evictions, 1);
  EXPECT_EQ(HostsOf(outcome), "a1 -");
  EXPECT_EQ(RunOf(ZonedNode("a1") + ZonedNode("a2") + low + PodYaml({"w2", "a2"}) +
                  DeploymentYaml({"u", 1, urgent}))
                .evictions,
            0);
  EXPECT_EQ(RunOf(ZonedNode("a1") + low + BudgetYaml("w", "minAvailable: 1") +
                  DeploymentYaml({"u", 1, urgent}))
                .evictions,
            0);
}

TEST(Peers, APodPreemptsNoOneWhereAnEqualPeerKeepsItOut) {
  const Outcome outcome =
      RunOf(ZonedNode("a1") + PodYaml({"x", "a1", "0.5"}) +
            DeploymentYaml({"w", 2, "priority: 9, " + Avoiding("w", kByHost), "0.5"}));
  EXPECT_EQ(outcome.evictions, 0);
  EXPECT_EQ(HostsOf(outcome), "a1 -");
}

TEST(Peers, ALostNodesReplicaWaitsForANewNodeThoughOthersHaveRoom) {
  const Outcome outcome = Simulate(
      ReadTexts({.scenario = ScenarioText(
                     "{name: n, count: 2, model: T4}, {name: new, count: 0, model: T4}", "",
                     "{at: 10s, action: lose, nodes: n-0}, {at: 70s, action: add, nodes: new}"),
                 .pods = DeploymentYaml({"w", 2, Avoiding("w", kByHost)})}),
      {.mode = Mode::kReplay});
  EXPECT_EQ(outcome.events[0].pods.at(0).to, "new-0");
  EXPECT_EQ(outcome.events[0].pods.at(0).waited_s, 60);
}

TEST(Peers, RulesThatTheApiServerWouldRefuseAreRefused) {
  for (const auto& [spec, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {Avoiding("w", "''"), "podAntiAffinity: there is no topologyKey"},
           {"topologySpreadConstraints: [{topologyKey: z, maxSkew: 0}]", "maxSkew"},
           {"topologySpreadConstraints: [{whenUnsatisfiable: Never}]", "write DoNotSchedule or"},
           {Spreading("w", kByZone, "minDomains: 0"), "minDomains"},
           {Spreading("w", kByZone, "nodeTaintsPolicy: honour"), "write Honor or Ignore"}}) {
    EXPECT_THAT(RefusalOf({.nodes = ZonedNode("a1") + DeploymentYaml({"w", 1, spec})}),
                HasSubstr(message));
  }
}

TEST(Peers, OnlyWhatIsIgnoredGetsAWarning) {
  const auto warnings = [](const std::string& spec) {
    return ReadTexts({.nodes = ZonedNode("a1") + DeploymentYaml({"w", 1, spec})}).warnings;
  };
  EXPECT_THAT(warnings(Avoiding("w", kByHost) + Spreading("w", kByZone)), IsEmpty());
  EXPECT_THAT(
      warnings(R"(topologySpreadConstraints: [{whenUnsatisfiable: ScheduleAnyway}], affinity: {
      podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{}]},
      podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{}]}})"),
      ElementsAre(HasSubstr("required pod affinity"), HasSubstr("preferred pod anti-affinity"),
                  HasSubstr("ScheduleAnyway")));
}

}  // namespace
}  // namespace slicepack
