#include <fmt/format.h>

#include <map>
#include <set>

#include "simulations/engine/engine.h"
#include "tests/simulations/dumps.h"
#include "tests/simulations/engine/starts.h"
#include "tests/simulations/input_files.h"
#include "tests/simulations/peer_yaml.h"

namespace slicepack {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

constexpr const char* kFourCards = "{name: n, count: 2, model: T4, gpus: 2, cpu: 8}";

TEST(SimGangs, OneThatDoesNotFitTakesNothingAndSaysWhy) {
  for (const std::string size :
       {"share: 1", "resources: {nvidia.com/gpu: 1}", "share: 0.1, cpu: 4"}) {
    const Outcome outcome =
        Simulate(ScenarioOf(kFourCards, fmt::format("{{name: big, replicas: 5, gang: true, {0}}},"
                                                    "{{name: fits, replicas: 4, gang: true, {0}}}",
                                                    size)),
                 {});
    EXPECT_EQ(outcome.gpu_pods.placed, 4) << size;
    EXPECT_THAT(outcome.unplaced_by_reason,
                ElementsAre(Pair("its gang has no room for all of its members", 5)));
    EXPECT_EQ(outcome.dropped.at(0).detail,
              "4 of 5 members of the gang default/Workload/big have room.");
  }
}

TEST(SimGangs, ALauncherThatFitsNowhereKeepsTheWorkersOutAndIsNamed) {
  const Outcome outcome =
      Simulate(ScenarioOf(kFourCards,
                          "{name: w, replicas: 2, share: 1, gang: {name: x, size: 3}},"
                          "{name: launcher, cpu: 9, gang: {name: x, size: 3}}"),
               {});
  EXPECT_EQ(outcome.allocated_percent, 0);
  EXPECT_THAT(outcome.dropped.at(0).detail,
              testing::AllOf(HasSubstr("2 of 3 members"), HasSubstr("For launcher-0, node(s)")));
}

TEST(SimGangs, OneThatLacksPodsOrDisagreesHarmsNoOne) {
  const auto member = [](const std::string& name, int size) {
    return PodYaml({.name = name,
                    .share = "1",
                    .annotations = fmt::format(
                        "slicepack.io/gang: {}, slicepack.io/gang-size: '{}'", name[0], size)});
  };
  const Inputs inputs =
      ReadTexts({.nodes = T4Node("n", 4) + member("a1", 3) + member("a2", 3) + member("b1", 2) +
                          member("b2", 3) + DeploymentYaml({"c", 4, "", "1"})});
  for (const Mode mode : {Mode::kInOrder, Mode::kReplay}) {
    const Outcome outcome = Simulate(inputs, {.mode = mode});
    EXPECT_EQ(outcome.gpu_pods.placed, 4);
    EXPECT_THAT(outcome.unplaced_by_reason,
                ElementsAre(Pair("its gang disagrees on its size or priority", 2),
                            Pair("its gang has too few pods", 2)));
  }
}

TEST(SimGangs, InterleavedOnesRunInTurnAndLetSmallerWorkThrough) {
  const Outcome outcome = ReplayOf(
      kFourCards,
      "{name: a, replicas: 3, share: 1, gang: {name: a, size: 3}, interval: 2s, duration: 60s},"
      "{name: b, replicas: 3, share: 1, gang: {name: b, size: 3}, interval: 2s, arrives: 1s, "
      "duration: 60s},"
      "{name: c, replicas: 3, share: 1, gang: true, arrives: 8s, duration: 60s},"
      "{name: urgent, replicas: 3, share: 1, gang: true, arrives: 9s, duration: 60s, priority: 1,"
      " preemptionPolicy: Never},"
      "{name: small, share: 1, arrives: 10s, duration: 5s}");
  // They start at 4 s, 64 s, 124 s and 184 s.
  EXPECT_EQ(WaitOf(outcome, "a-0"), 4);
  EXPECT_EQ(WaitOf(outcome, "a-2"), 0);
  EXPECT_EQ(WaitOf(outcome, "urgent-0"), 55);
  EXPECT_EQ(WaitOf(outcome, "b-0"), 123);
  EXPECT_EQ(WaitOf(outcome, "b-2"), 119);
  EXPECT_EQ(WaitOf(outcome, "c-1"), 176);
  EXPECT_EQ(WaitOf(outcome, "small-0"), 0);
  EXPECT_EQ(outcome.large_waits.value().pods, 12);
}

TEST(SimGangs, MembersPastTheSizeAreOrdinaryAndFollowThoseThatHaveEnded) {
  const Outcome outcome = ReplayOf(
      kFourCards, "{name: a, replicas: 5, share: 1, gang: {name: a, size: 3}, duration: 10s}");
  EXPECT_EQ(outcome.gpu_pods.placed, 5);
  EXPECT_EQ(WaitOf(outcome, "a-3"), 0);
  EXPECT_EQ(WaitOf(outcome, "a-4"), 10);
}

TEST(SimGangs, OnePreemptsOnlyIfAllOfItThenFits) {
  const auto run = [](int size) {
    return Simulate(
        ScenarioOf(kFourCards,
                   fmt::format("{{name: low, replicas: 4, share: 1}},"
                               "{{name: urgent, replicas: {}, share: 1, gang: true, priority: 9}}",
                               size)),
        {});
  };
  EXPECT_EQ(run(3).evictions, 3);
  EXPECT_EQ(run(5).evictions, 0);
}

TEST(SimGangs, AnEvictedOneComesBackWholeWithItsWaitingMembers) {
  const Outcome outcome =
      ReplayOf(kFourCards,
               "{name: a, replicas: 5, share: 1, gang: {name: a, size: 4}},"
               "{name: urgent, share: 1, priority: 9, arrives: 10s, duration: 50s}");
  EXPECT_EQ(outcome.evictions, 4);
  EXPECT_EQ(outcome.stock.allocated, 1);
  EXPECT_EQ(outcome.final_percent, 100);
  EXPECT_EQ(WaitOf(outcome, "a-4"), 60);
  EXPECT_EQ(WaitOf(outcome, "a-0"), 50);
}

TEST(SimGangs, AReplacementStartsAloneButAGangThatIsLostWholeWaitsForAll) {
  const std::string pools = "{name: old, count: 2, model: T4}, {name: new, count: 0, model: T4}";
  const std::string gang = "{name: a, replicas: 2, share: 1, gang: true}";
  const std::string adds =
      ", {at: 20s, action: add, nodes: new}, {at: 50s, action: add, nodes: new}";
  EXPECT_EQ(ReplayOf(pools, gang, "{at: 10s, action: lose, nodes: old-0}" + adds).waits->longest_s,
            10);
  const Outcome both = ReplayOf(pools, gang, "{at: 10s, action: lose, nodes: old}" + adds);
  EXPECT_EQ(WaitOf(both, "a-0"), 40);
  EXPECT_EQ(WaitOf(both, "a-1"), 40);
}

TEST(SimGangs, ScalingTakesAwayWaitingMembers) {
  const Outcome outcome = ReplayOf(kFourCards,
                                   "{name: x, replicas: 4, share: 1, duration: 1h}, {name: a, "
                                   "replicas: 2, share: 1, gang: true}",
                                   "{at: 10m, action: scale, workload: a, replicas: 0}");
  EXPECT_EQ(outcome.gpu_pods.placed, 4);
  EXPECT_EQ(outcome.large_waits.value().never_started, 2);
  EXPECT_EQ(outcome.large_waits->waits.longest_s, 600);
}

TEST(SimGangs, MembersKeepApartFromEachOtherAndFromPodsThatRun) {
  const auto placed = [](int size) {
    std::string dump = T4Node("n1", 4) + T4Node("n2", 4) + T4Node("n3", 4) + PodYaml({"a", "n1"});
    for (int i = 0; i < size; ++i) {
      dump += PodYaml(
          {.name = fmt::format("a{}", i),
           .annotations = fmt::format("slicepack.io/gang: g, slicepack.io/gang-size: '{}'", size),
           .spec = Avoiding("a", kByHost)});
    }
    std::multiset<std::string> nodes;
    for (const Outcome::Row& row :
         Simulate(ReadTexts({.nodes = dump}), {.keep_details = true}).placements) {
      if (!row.node.empty()) nodes.insert(row.node);
    }
    return nodes;
  };
  EXPECT_THAT(placed(2), ElementsAre("n2", "n3"));
  EXPECT_THAT(placed(3), IsEmpty());
}

TEST(SimGangs, ALoadDrawsAndDropsThemWhole) {
  const Inputs inputs = ScenarioOf("{name: n, count: 5, model: T4, gpus: 4}",
                                   "{name: a, replicas: 3, share: 1, gang: true}");
  const Outcome fill = Simulate(inputs, {.mode = Mode::kFill, .load = 1.3});
  EXPECT_EQ(fill.gpu_pods.arrived, 24);
  EXPECT_EQ(fill.gpu_pods.placed, 18);
  const Outcome steady =
      Simulate(inputs, {.policy = "best-fit", .mode = Mode::kSteady, .load = 0.9});
  EXPECT_EQ(steady.peak_percent, 90);
  EXPECT_EQ(steady.gpu_pods.placed % 3, 0);
  // By Erlang's formula, 6 places that are offered 6 turn away 26%. Even arrivals lose fewer.
  EXPECT_GT(steady.gpu_pods.placed, 0.74 * steady.gpu_pods.arrived);
  EXPECT_LT(steady.gpu_pods.placed, steady.gpu_pods.arrived);
}

TEST(SimGangs, OtherProjectsGroupsCountOnlyByTheSettings) {
  Inputs inputs = ScenarioOf(kFourCards, "{name: a, replicas: 5, share: 1, gang: true}");
  for (InputPod& input_pod : inputs.input_pods) {
    auto pod = std::make_shared<Pod>(*input_pod.pod);
    pod->gang.source = Gang::Source::kLeaderWorkerSet;
    input_pod.pod = std::move(pod);
  }
  EXPECT_EQ(Simulate(inputs, {}).gpu_pods.placed, 4);
  inputs.settings.gang_sources.leader_worker_set = true;
  EXPECT_EQ(Simulate(inputs, {}).gpu_pods.placed, 0);
  inputs.input_pods.resize(1);
  EXPECT_EQ(Simulate(inputs, {}).gpu_pods.placed, 1);
  EXPECT_EQ(Simulate(inputs, {.mode = Mode::kReplay}).waits->longest_s, 30);
}

}  // namespace
}  // namespace slicepack
