// The mean curve, and what the results say of events over time.
#include <nlohmann/json.hpp>

#include "simulations/report/report.h"
#include "tests/simulations/input_files.h"

namespace slicepack {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

Json ReplayOf(const Inputs& inputs) {
  return ResultsDocument(RunStudy(inputs, {.mode = Mode::kReplay}, {"best-fit"}, 1));
}

TEST(MeanCurve, NeverFallsUnderALoadAndEndsAtTheTablesFigure) {
  const Study study = RunStudy(ReadInputs({}), {.mode = Mode::kFill, .load = 1.3},
                               {"pack", "best-fit", "spread", "no-sharing"}, 5);
  for (const Json results = ResultsDocument(study); const Json& result : results["results"]) {
    SCOPED_TRACE(StringAt(result, "policy"));
    const Json& curve = result["curve"];
    for (size_t i = 1; i < curve.size(); ++i) EXPECT_GE(curve[i][1], curve[i - 1][1]) << curve[i];
    EXPECT_NEAR(curve.back()[1], result["allocatedPercent"], 1e-3);
    for (const Json& run : result["runs"]) EXPECT_NE(run["allocatedAtFullLoadPercent"], nullptr);
  }
}

TEST(MeanCurve, ASeedThatHasEndedStillCounts) {
  Study study{.series = {{"pack", std::vector<Outcome>(2)}}};
  std::vector<Outcome>& runs = study.series[0].runs;
  runs[0].experiment.mode = Mode::kReplay;
  runs[0].curve = {{1, 80}, {3, 40}};
  runs[1].curve = {{2, 60}, {6, 60}};
  runs[0].waits = runs[1].waits = Outcome::Waits();
  EXPECT_EQ(ResultsDocument(study)["results"][0]["curve"],
            ParseJson("[[1, 70], [2, 70], [3, 50], [6, 30]]"));
}

TEST(Timeline, GoesOnAfterAFinalLossAndShowsThePodsThatWait) {
  const Json results =
      ReplayOf(ScenarioOf("{name: spot, count: 2, model: T4}", "{name: a, replicas: 2, share: 1}",
                          "{at: 100s, action: lose, nodes: spot}"));
  const Json& result = results["results"][0];
  EXPECT_EQ(result["timeline"], ParseJson("[[0, 2, 2, 0], [100, 0, 0, 2], [160, 0, 0, 2]]"));
  EXPECT_GT(result["curve"].back()[0], 150);
  EXPECT_EQ(result["curve"].back()[1], 0);
  EXPECT_THAT(RenderResults(results), AllOf(HasSubstr("on 2 nodes with 2 GPUs before 1 event."),
                                            HasSubstr("2 of 2 pods are left without a place"),
                                            HasSubstr("spot-0, spot-1\n")));
}

TEST(Timeline, AShortOutageSurvivesTheThinningOfALongRun) {
  const Json results = ReplayOf(ScenarioOf(
      "{name: spot, model: T4}, {name: other, model: L4}",
      "{name: api, share: 1, models: T4}, "
      "{name: job, replicas: 3000, share: 0.1, models: L4, interval: 1m, duration: 30s}",
      "{at: 26h10m, action: lose, nodes: spot}, {at: 26h12m, action: add, nodes: spot}"));
  const Json& result = results["results"][0];
  EXPECT_LT(result["timeline"].size(), 1000);
  EXPECT_THAT(DumpJson(result["timeline"]),
              AllOf(HasSubstr("[94200,0.1,1,1]"), HasSubstr("[94320,1.1,2,0]")));
  EXPECT_EQ(result["delayedPods"],
            ParseJson(R"([{"pod": "default/api-0", "to": "spot-1", "waitedSeconds": 120}])"));
  EXPECT_THAT(RenderResults(results),
              AllOf(HasSubstr("At 26 h 10 min, lose"), HasSubstr("At 26 h 12 min, add"),
                    HasSubstr("1 pod is delayed, by up to 2 min."),
                    ContainsRegex("default/api-0 +spot-0 +spot-1 +2 min\n")));
}

}  // namespace
}  // namespace slicepack
