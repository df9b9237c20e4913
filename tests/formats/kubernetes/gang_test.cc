// What ReadPodObject makes of a pod's gang, and of its demands on other pods.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>

#include "formats/codec/yaml.h"
#include "formats/kubernetes/pod_object.h"

namespace slicepack {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kOwnedByJob =
    "ownerReferences: [{kind: ConfigMap, name: c, uid: c1}, "
    "{kind: Job, name: train, uid: j1, controller: true}]";

// Each argument is the inside of a YAML mapping.
PodObject Member(const std::string& annotations, const std::string& metadata = "",
                 const std::string& spec = "", const std::string& status = "") {
  return ReadPodObject(ParseYaml("{metadata: {name: p, namespace: ml, annotations: {" +
                                 annotations + "}, " + metadata + "}, spec: {" + spec +
                                 "}, status: {" + status + "}}"));
}

TEST(GangAnnotations, NameAGangOrLeaveThatToTheController) {
  const PodObject named = Member("slicepack.io/gang: ' a ', slicepack.io/gang-size: ' 4096'");
  EXPECT_EQ(named.pod->gang, (Gang{"a", 4096}));
  EXPECT_FALSE(named.pod->concerns_gpus());
  EXPECT_THAT(named.unknown_keys, IsEmpty());
  EXPECT_EQ(named.controller_uid, "");
  EXPECT_EQ(Member("slicepack.io/gang-size: 1", kOwnedByJob).pod->gang, (Gang{"Job/train", 1}));
  EXPECT_EQ(Member("slicepack.io/gang: a, slicepack.io/gang-size: 2", kOwnedByJob).pod->gang.name,
            "a");
}

TEST(GangAnnotations, AreReadWithTheControllerInEveryPhase) {
  for (const char* spec : {"", "nodeName: n"}) {
    for (const char* status : {"", "phase: Succeeded"}) {
      const PodObject read = Member("slicepack.io/gang-size: 2", kOwnedByJob, spec, status);
      EXPECT_EQ(read.pod->gang.size, 2);
      EXPECT_EQ(read.controller_uid, "j1");
    }
  }
  EXPECT_EQ(Member("", kOwnedByJob).controller_uid, "");
}

TEST(GangAnnotations, BadOnesGiveTheCauseAndTheRemedy) {
  const std::string sized = "slicepack.io/gang: a, slicepack.io/gang-size: ";
  const std::string named = "slicepack.io/gang-size: 2, slicepack.io/gang: ";
  const Labels cases = {
      {"slicepack.io/gang: a",
       "slicepack.io/gang is \"a\"; nothing says how many pods must start together: add "
       "slicepack.io/gang-size, such as 4"},
      {"slicepack.io/gang-size: 2", "no controller, such as a Job"},
      {sized + "four",
       "slicepack.io/gang-size is \"four\"; that is no whole number: write how many pods must "
       "start together, from 1 to 4096"},
      {sized + "2.5", "no whole number"},
      {sized + "''", "no whole number"},
      {sized + "0", "must be above 0"},
      {sized + "-3", "must be above 0"},
      {sized + "4097", "that large"},
      {sized + "4294967298", "that large"},
      {named + "' '", "names no gang"},
      {named + std::string(254, 'x'), "too long: write at most 253 bytes"},
      {named + "\"a\\nb\"", "line break"},
      {named + "'kueue:a'", "kept for that project's groups"},
      {named + "'leaderworkerset:a-0'", "kept for that project's groups"}};
  for (const auto& [annotations, cause] : cases) {
    const PodObject read = Member(annotations);
    EXPECT_THAT(read.pod->request_error, HasSubstr(cause));
    EXPECT_EQ(read.pod->gang, Gang()) << annotations;
  }
}

TEST(GangAnnotations, ABadOneLeavesABoundPodsBookingWhole) {
  const std::string asks = "slicepack.io/share: 0.5, slicepack.io/devices: '1'";
  const std::string spec = "nodeName: n, containers: [{name: a, resources: {limits: {cpu: 3}}}]";
  const PodObject good = Member(asks, "", spec);
  const PodObject bad = Member(asks + ", slicepack.io/gang: a", "", spec);
  EXPECT_NE(bad.pod->request_error, "");
  EXPECT_EQ(bad.pod->gpu.share, 500);
  EXPECT_EQ(bad.pod->gpu, good.pod->gpu);
  EXPECT_EQ(bad.pod->resources.cpu_milli, 3000);
  EXPECT_EQ(bad.grants, good.grants);
}

TEST(GangAnnotations, AMemberWithoutAGpuNeedsRoomForItsReservationToo) {
  EXPECT_THAT(Member("slicepack.io/gang-size: 2, pad: " + std::string(255 << 10, 'x'), kOwnedByJob)
                  .pod->request_error,
              HasSubstr("shorten them until 4 KiB are free"));
}

TEST(ForeignGangs, KueuesGroupIsReadUnlessItsPodsComeOneByOne) {
  const std::string name = "kueue.x-k8s.io/pod-group-name: g";
  const std::string label = "labels: {" + name + "}";
  const std::string count = "kueue.x-k8s.io/pod-group-total-count: ";
  const Gang gang{"kueue:g", 3, Gang::Source::kKueue};
  EXPECT_EQ(Member(count + "3", label).pod->gang, gang);
  EXPECT_EQ(Member(count + "3, " + name).pod->gang, gang);
  EXPECT_EQ(Member(count + "3, slicepack.io/gang: a, slicepack.io/gang-size: 2", label).pod->gang,
            (Gang{"a", 2}));
  for (const PodObject& read :
       {Member(count + "3"), Member("", label), Member(count + "many", label),
        Member(count + "0", label), Member(count + "4097", label),
        Member(count + "3, kueue.x-k8s.io/pod-group-fast-admission: 'true'", label),
        Member(count + "3", label + ", ownerReferences: [{kind: StatefulSet, controller: true}]"),
        Member(count + "3", label, "schedulingGroup: {podGroupName: g}")}) {
    EXPECT_EQ(read.pod->gang, Gang());
    EXPECT_EQ(read.pod->request_error, "");
  }
}

TEST(ForeignGangs, ALeaderWorkerSetsGroupIsNeverKueues) {
  const std::string labels =
      "labels: {leaderworkerset.sigs.k8s.io/name: llm, leaderworkerset.sigs.k8s.io/group-index: 1, "
      "leaderworkerset.sigs.k8s.io/group-key: ab12, kueue.x-k8s.io/pod-group-name: g}";
  const std::string sized =
      "kueue.x-k8s.io/pod-group-total-count: 3, leaderworkerset.sigs.k8s.io/size: ";
  EXPECT_EQ(Member(sized + "4", labels).pod->gang,
            (Gang{"leaderworkerset:llm-1", 4, Gang::Source::kLeaderWorkerSet}));
  EXPECT_EQ(
      Member(sized + "4", "labels: {leaderworkerset.sigs.k8s.io/group-key: ab12}").pod->gang.name,
      "leaderworkerset:ab12");
  for (const PodObject& read :
       {Member(sized + "x", labels),
        Member(sized + "4, leaderworkerset.sigs.k8s.io/exclusive-topology: rack", labels),
        Member(sized + "4", labels, "schedulingGroup: {podGroupName: g}")}) {
    EXPECT_EQ(read.pod->gang, Gang());
    EXPECT_EQ(read.pod->request_error, "");
  }
}

TEST(PreemptionCount, IsZeroIfDamaged) {
  EXPECT_EQ(Member("state.slicepack.io/preemptions: '3'").preemptions, 3);
  for (const std::string damaged : {"''", "x", "-1", "1.5", "2147483647", "4294967299"}) {
    EXPECT_EQ(Member("state.slicepack.io/preemptions: " + damaged).preemptions, 0) << damaged;
  }
}

std::vector<PeerDemand> DemandsOf(const std::string& spec) {
  return Member("slicepack.io/share: 1", "labels: {app: a, rev: r1}", spec).pod->peer_demands;
}

std::string Required(const std::string& kind, const std::string& term) {
  return kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, " + term +
         "}]}";
}

TEST(PeerDemands, AreTheRequiredRulesWithTheirLabelKeysMergedIn) {
  const std::string of_app = "labelSelector: {matchLabels: {app: a}}";
  const Requirement app{.key = "app", .values = {"a"}};
  const Requirement same{.key = "rev", .values = {"r1"}};
  const Requirement other{"rev", Requirement::Operator::kNotIn, {"r1"}};
  EXPECT_THAT(
      DemandsOf("affinity: {" + Required("podAntiAffinity", of_app + ", mismatchLabelKeys: [rev]") +
                ", " + Required("podAffinity", of_app + ", matchLabelKeys: [app, absent]") +
                "}, topologySpreadConstraints: [{topologyKey: rack, maxSkew: 2, whenUnsatisfiable: "
                "DoNotSchedule, matchLabelKeys: [rev], " +
                of_app + "}, {topologyKey: rack, whenUnsatisfiable: ScheduleAnyway, " + of_app +
                "}, {topologyKey: rack, maxSkew: 1, labelSelector: {}}]"),
      ElementsAre(PeerDemand{PeerDemand::Kind::kApart, "zone", {app, other}},
                  PeerDemand{PeerDemand::Kind::kSpread, "rack", {app, same}, 2},
                  PeerDemand{PeerDemand::Kind::kTogether, "zone", {app}}));
}

TEST(PeerDemands, LeaveOutTermsThatCannotSelectThePodsOwnNamespace) {
  const auto count = [](const std::string& term) {
    return DemandsOf("affinity: {" + Required("podAntiAffinity", term) + "}").size();
  };
  const std::string by_name = "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ";
  for (const std::string& reach : std::vector<std::string>{
           "", "namespaces: [web, ml]", "namespaces: [web], namespaceSelector: {}",
           "namespaceSelector: {matchLabels: {team: a}}", by_name + "ml}}",
           "namespaces: [ml], " + by_name + "web}}"}) {
    EXPECT_EQ(count("labelSelector: {}, " + reach), 1) << reach;
  }
  EXPECT_EQ(count("labelSelector: {}, namespaces: [web]"), 0);
  EXPECT_EQ(count("labelSelector: {}, " + by_name + "web}}"), 0);
  EXPECT_EQ(count("namespaces: [ml]"), 0) << "without a labelSelector it selects no pod";
}

TEST(PeerDemands, KeepPodsOfOneHostPortApart) {
  const auto on_port = [](int port) {
    return PeerDemand{.topology_key = "kubernetes.io/hostname", .host_port = port};
  };
  const std::string containers =
      "initContainers: [{restartPolicy: Always, ports: [{containerPort: 53, hostPort: 53}]}], "
      "containers: [{ports: [{containerPort: 80}, {hostPort: 53, protocol: UDP}]}]";
  EXPECT_THAT(DemandsOf(containers), ElementsAre(on_port(53)));
  EXPECT_THAT(DemandsOf("hostNetwork: true, " + containers), ElementsAre(on_port(53), on_port(80)));
}

TEST(PeerDemands, AreKeptOnlyForPendingPodsThatMayGetAReservation) {
  const std::string spec = "containers: [{ports: [{hostPort: 53}]}]";
  const PodObject launcher = Member("slicepack.io/gang-size: 2", kOwnedByJob, spec);
  EXPECT_EQ(launcher.pod->peer_demands.size(), 1);
  EXPECT_THAT(launcher.unchecked, ElementsAre("host ports"));
  for (const PodObject& read :
       {Member("", "", spec), Member("slicepack.io/share: 1", "", "nodeName: n, " + spec)}) {
    EXPECT_THAT(read.pod->peer_demands, IsEmpty());
    EXPECT_THAT(read.unchecked, IsEmpty());
  }
}

}  // namespace
}  // namespace slicepack
