#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <random>

#include "simulations/report/report.h"
#include "tests/simulations/engine/mixed_load.h"
#include "tests/simulations/engine/starts.h"

namespace slicepack {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

constexpr const char* kOneNode = "{name: n, model: T4, gpus: 8, cpu: 16}";
// One or two of them run at any time, until 6,150 s.
constexpr const char* kTrickle =
    "{name: s, replicas: 61, share: 1, cpu: 4, interval: 100s, duration: 150s}";

TEST(SimLongWaits, ALargePodOrGangStartsOnceThePodsInItsRoomHaveEnded) {
  for (const std::string size :
       {"count: 8", "share: 0.1, cpu: 16", "replicas: 4, count: 2, gang: true"}) {
    const Inputs inputs = ScenarioOf(
        kOneNode,
        fmt::format("{}, {{name: big, arrives: 10s, duration: 20s, {}}}", kTrickle, size));
    const Outcome with = Simulate(inputs, {.mode = Mode::kReplay});
    // It reserves at 310 s, when the youngest small pod has 140 s left.
    EXPECT_EQ(WaitOf(with, "big-0"), 440) << size;
    EXPECT_EQ(WaitOf(with, "s-4"), 70);
    EXPECT_EQ(with.reservations, 1);
    EXPECT_EQ(with.evictions, 0);
    const Outcome without = Simulate(inputs, {.mode = Mode::kReplay, .reserve_after_s = 0});
    EXPECT_EQ(WaitOf(without, "big-0"), 6140);
    EXPECT_EQ(without.reservations, 0);
  }
}

TEST(SimLongWaits, APluginPodReservesUnits) {
  const Outcome outcome = ReplayOf(
      kOneNode,
      "{name: s, replicas: 61, resources: {nvidia.com/gpu: 1}, interval: 100s, duration: 150s},"
      "{name: big, arrives: 10s, duration: 20s, resources: {nvidia.com/gpu: 8}}");
  EXPECT_EQ(WaitOf(outcome, "big-0"), 440);
}

TEST(SimLongWaits, KeptRoomIsNotAllocatedYieldsToPriorityAndIsGivenUpInTime) {
  const std::string stuck =
      "{name: stays, share: 1}, {name: big, count: 8},"
      "{name: urgent, share: 1, priority: 1, arrives: 400s, duration: 10s}";
  const Outcome kept = ReplayOf(kOneNode, stuck);
  EXPECT_EQ(WaitOf(kept, "urgent-0"), 0);
  EXPECT_EQ(kept.peak_percent, 25);
  EXPECT_EQ(kept.stock.allocated, 2);
  EXPECT_EQ(kept.stock.gpus_in_use, 2);
  EXPECT_THAT(kept.dropped.at(0).reason, testing::Not(HasSubstr("kept")));
  // The reservation runs from 300 s to 3,900 s.
  EXPECT_EQ(WaitOf(ReplayOf(kOneNode, stuck + ", {name: late, share: 1, arrives: 500s}"), "late-0"),
            3400);
}

TEST(SimLongWaits, APodThatCouldNeverFitReservesNothing) {
  const Outcome outcome = ReplayOf(kOneNode, fmt::format("{}, {{name: big, count: 9}}", kTrickle));
  EXPECT_EQ(outcome.reservations, 0);
  EXPECT_EQ(outcome.waits->longest_s, 0);
  EXPECT_EQ(outcome.large_waits.value().never_started, 1);
  EXPECT_EQ(outcome.large_waits->waits.p95_s, 6150);
}

TEST(SimLongWaits, AReservationOnALostNodeIsMadeAgainElsewhere) {
  const Outcome outcome = ReplayOf(
      "{name: a, model: T4, gpus: 2, labels: {pool: a}}, {name: b, model: T4, gpus: 2, labels: "
      "{pool: b}}",
      "{name: x, share: 0.5, nodeSelector: {pool: a}},"
      "{name: y, share: 1, nodeSelector: {pool: b}, duration: 1000s},"
      "{name: big, count: 2, duration: 10s}, {name: late, share: 1, arrives: 600s}",
      "{at: 500s, action: lose, nodes: a}");
  EXPECT_EQ(WaitOf(outcome, "big-0"), 1000);
  EXPECT_EQ(WaitOf(outcome, "late-0"), 410);
}

TEST(SimLongWaits, AnOlderSmallPodThatKeepsNothingIdleDoesNotUseUpTheFirstTurn) {
  const Outcome outcome = ReplayOf(
      "{name: a, model: T4, labels: {pool: a}}, {name: n, model: T4, gpus: 8}",
      fmt::format(
          "{{name: x, replicas: 2, share: 1, nodeSelector: {{pool: a}}, duration: 50m}}, {},"
          "{{name: big, count: 8, arrives: 10s, duration: 20s}}",
          kTrickle));
  EXPECT_EQ(WaitOf(outcome, "big-0"), 440);
}

TEST(SimLongWaits, TheResultsGiveTheWaitsOfLargePods) {
  const Study study = RunStudy(
      ScenarioOf(kOneNode,
                 fmt::format("{}, {{name: big, count: 8, arrives: 10s, duration: 20s}},"
                             "{{name: g, replicas: 9, share: 1, gang: true, arrives: 6000s}}",
                             kTrickle)),
      {.mode = Mode::kReplay}, {"pack"}, 1);
  const Json results = ResultsDocument(study);
  const Json& large = results["results"][0]["largeWaits"];
  EXPECT_EQ(large["pods"], 10);
  EXPECT_EQ(large["neverStarted"], 9);
  EXPECT_EQ(large["p95Seconds"], 440);
  EXPECT_EQ(large["medianSeconds"], 150);
  EXPECT_EQ(results["results"][0]["reservations"], 1);
  const std::string text = RenderResults(results);
  EXPECT_THAT(text, ContainsRegex("Reservations +1"));
  EXPECT_THAT(text, ContainsRegex("because their gang:\n +has no room for all of its members +9"));
  EXPECT_THAT(text, HasSubstr("8 of 9 members of the gang default/Workload/g have room."));
  EXPECT_THAT(RenderReport(study), HasSubstr("Their wait, 95th percentile"));
}

// Every pod ends and could fit, so none may be left over, whatever is reserved, evicted or lost.
TEST(SimLongWaits, RandomGangsPrioritiesAndEventsAllRunInTheEnd) {
  constexpr std::array kSizes = {"share: 0.5", "share: 1, cpu: 6", "count: 4", "count: 2, cpu: 10"};
  int reservations = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::string> workloads;
    workloads.reserve(12);
    for (int i = 0; i < 12; ++i) {
      const size_t size = random() % kSizes.size();
      const bool is_gang = random() % 2 == 0;
      const auto priority = random() % 3;
      const auto arrives = random() % 2000;
      workloads.push_back(fmt::format(
          "{{name: w{}, replicas: 6, {}, priority: {}, arrives: {}s, interval: 90s, duration: "
          "{}s{}}}",
          i, kSizes[size], priority, arrives, 60 + random() % 900, is_gang ? ", gang: 3" : ""));
    }
    const Outcome outcome = ReplayOf(
        "{name: n, count: 3, model: T4, gpus: 4, cpu: 16}, {name: spot, count: 3, model: T4, gpus: "
        "4, cpu: 16}",
        fmt::format("{}", fmt::join(workloads, ",")),
        "{at: 900s, action: fail-gpu, nodes: spot-0}, {at: 1300s, action: drain, nodes: spot-1},"
        "{at: 1500s, action: time-share, nodes: spot-2, clients: 2}, {at: 2000s, action: lose, "
        "nodes: spot}");
    EXPECT_EQ(outcome.gpu_pods.placed, 72)
        << seed << " " << testing::PrintToString(outcome.unplaced_by_reason);
    EXPECT_NEAR(outcome.final_percent, 0, 1e-6) << seed;
    reservations += outcome.reservations;
  }
  EXPECT_GT(reservations, 100);
}

TEST(SimLongWaits, AtHighLoadReservingCutsTheLargePodsWaitThreefoldForTwoPoints) {
  const MixedComparison found =
      CompareReserving({.nodes = 6, .large_part = 0.05, .lifetimes = 150}, 101, 3);
  EXPECT_GE(found.cut(), 3);
  EXPECT_LE(found.points_lost(), 2);
  EXPECT_EQ(found.with.never_started, 0);
}

}  // namespace
}  // namespace slicepack
