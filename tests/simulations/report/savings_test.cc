// What the results may call a saving, and whom they name.
#include <nlohmann/json.hpp>

#include "simulations/report/report.h"
#include "tests/simulations/dumps.h"
#include "tests/simulations/input_files.h"
#include "tests/support/seeded.h"

namespace slicepack {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string CordonedT4(const std::string& name) {
  const std::string node = T4Node(name, 1);
  return "---\n{spec: {unschedulable: true}, " + node.substr(node.find('{') + 1);
}

Inputs PricedAtTwo(Inputs inputs) {
  for (const Node& node : inputs.nodes) inputs.hourly_prices[node.name] = 2;
  return inputs;
}

Json RepackOf(const Inputs& inputs, int seeds = 1) {
  return ResultsDocument(RunStudy(inputs, {.repack = true}, {"best-fit"}, seeds));
}

std::string TwoHalfFullNodes() {
  return T4Node("n1", 1) + T4Node("n2", 1) + PodYaml({"a", "n1", "0.5"}) +
         PodYaml({"b", "n2", "0.5"});
}

TEST(Savings, ARepackNamesTheNodeThatItFreesAndThePodThatMoves) {
  const Json results =
      RepackOf(PricedAtTwo(ReadTexts({.nodes = TwoHalfFullNodes() + T4Node("was-empty", 1)})));
  EXPECT_EQ(results["results"][0]["againstInput"], ParseJson(R"({
      "dropped": 0, "removed": 0, "moved": 1, "added": 0,
      "saving": {"gpus": 1, "nodes": 1, "hourlyCost": 2},
      "freedNodes": ["n2"], "newlyUsedNodes": [],
      "moves": [{"pod": "default/b", "from": "n2", "to": "n1"}]})"));
  EXPECT_THAT(
      RenderResults(results),
      AllOf(HasSubstr("with 1 pod moved, that saves 1 GPU, 1 node and 2.00 an hour."),
            HasSubstr("Nodes that are freed:\n  n2\n"), ContainsRegex("default/b +n2 +n1\n")));
}

TEST(Savings, NoneIsClaimedForARunningPodThatFindsNoPlaceAgain) {
  const Json results = RepackOf(
      PricedAtTwo(ReadTexts({.nodes = T4Node("n1", 1) + CordonedT4("n2") +
                                      PodYaml({"a", "n1", "1"}) + PodYaml({"b", "n2", "1"})})));
  const Json& result = results["results"][0];
  EXPECT_EQ(result["againstInput"]["dropped"], 1);
  EXPECT_EQ(result["againstInput"]["saving"], nullptr);
  EXPECT_EQ(result["againstInput"]["freedNodes"], Json::array());
  EXPECT_EQ(result["unplacedPods"][0]["from"], "n2");
  EXPECT_THAT(RenderResults(results),
              AllOf(HasSubstr("No saving is claimed, since 1 pod that ran in the input is dropped"),
                    ContainsRegex("GPUs freed +not claimed\n +Nodes freed +not claimed\n"
                                  " +Hourly cost saved +not claimed\n"),
                    ContainsRegex("default/b +n2 +1 "), Not(HasSubstr("saves"))));
}

TEST(Savings, NoneIsClaimedForPodsThatArePreemptedTooLargeOrScaledAway) {
  const auto against = [](const InputTexts& texts) {
    const Study study = RunStudy(ReadTexts(texts), {}, {"pack"}, 1);
    return ResultsDocument(study)["results"][0]["againstInput"];
  };
  const Json preempted =
      against({.nodes = T4Node("n1", 1) + PodYaml({"a", "n1", "0.5"}) +
                        PodYaml({.name = "u", .share = "1", .spec = "priority: 9"})});
  const Json too_large = against({.nodes = TwoHalfFullNodes(), .changes = {"a:count=2"}});
  const Json scaled = against({.nodes = TwoHalfFullNodes(), .changes = {"a:replicas=0"}});
  EXPECT_EQ(preempted["dropped"], 1);
  EXPECT_EQ(too_large["dropped"], 1);
  EXPECT_EQ(scaled["removed"], 1);
  for (const Json& one : {preempted, too_large, scaled}) EXPECT_EQ(one["saving"], nullptr);
}

TEST(Savings, ANodeOfUnknownPriceIsNotFree) {
  Inputs inputs =
      ReadTexts({.nodes = CordonedT4("n1") + T4Node("n2", 1) + PodYaml({"a", "n1", "1"})});
  inputs.hourly_prices["n1"] = 2;
  const Json against = RepackOf(inputs)["results"][0]["againstInput"];
  EXPECT_EQ(against["saving"], ParseJson(R"({"gpus": 0, "nodes": 0, "hourlyCost": null})"));
  EXPECT_EQ(against["newlyUsedNodes"], Json::array({"n2"}));
}

TEST(Savings, NoneIsClaimedUnlessEverySeedKeepsEveryPod) {
  const Inputs inputs =
      ReadTexts({.nodes = T4Node("n1", 1) + T4Node("n2", 1) + PodYaml({"a", "n1", "0.5"}) +
                          PodYaml({"b", "n1", "0.5"}) + PodYaml({"c", "n2", "1"})});
  const Json result =
      ResultsDocument(RunStudy(inputs, {.repack = true}, {"random"}, 20))["results"][0];
  ASSERT_THAT(result["againstInput"]["dropped"].get<double>(),
              AllOf(testing::Gt(0), testing::Lt(1)));
  EXPECT_EQ(result["againstInput"]["saving"], nullptr);
}

TEST(Savings, APolicyThatDropsTheLargestJobDoesNotPassForTheCheapest) {
  const Inputs inputs =
      ScenarioOf("{name: n, count: 2, model: T4, gpus: 4, price: 4}",
                 "{name: web, replicas: 2, share: 0.5, cpu: 8}, {name: train, count: 4}");
  const Json results = ResultsDocument(RunStudy(inputs, {}, {"spread", "best-fit"}, 1));
  EXPECT_EQ(results["findings"],
            Json::array({"Under best-fit, every pod is placed. The pods that run use 5 GPUs and 2 "
                         "nodes, for 8.00 an hour.",
                         "Under spread, 1 of 3 pods is not placed, asking for 4 GPUs "
                         "(default/train-0). The pods that run use 2 GPUs and 2 nodes, for 8.00 an "
                         "hour. That is no saving over best-fit, under which other pods run."}));
  EXPECT_EQ(results["results"][0]["samePodsAs"], Json::array({"spread"}));
  EXPECT_THAT(RenderResults(results), AllOf(HasSubstr("* not the same pods as under best-fit"),
                                            ContainsRegex("GPUs in use +2 of 8\\* +5 of 8\n")));
}

TEST(Savings, SharingSavesOnlyWhereWholeGpusHoldTheSamePods) {
  const auto saving = [](const std::string& nodes) {
    const Inputs inputs = ScenarioOf("{name: n, model: T4, price: 1, count: " + nodes + "}",
                                     "{name: web, replicas: 4, share: 0.25}");
    const Study study = RunStudy(inputs, {}, {"pack", "no-sharing"}, 1);
    return ResultsDocument(study)["results"][0]["savingOverNoSharing"];
  };
  EXPECT_EQ(saving("4"), ParseJson(R"({"gpus": 3, "nodes": 3, "hourlyCost": 3})"));
  EXPECT_EQ(saving("3"), nullptr);
}

TEST(Savings, WithoutRepackNoSharingLeavesRunningPodsWhereTheyAreToo) {
  const Inputs inputs =
      ReadTexts({.nodes = T4Node("n1", 4) + T4Node("n2", 1) + T4Node("n3", 4) +
                          PodYaml({"a", "n1", "0.5", "1"}) + PodYaml({"b", "n1", "0.5", "1"}) +
                          PodYaml({"c", "n2"}) + PodYaml({"d", "n2"}) + PodYaml({"e", "n3"})});
  const Json result = ResultsDocument(RunStudy(inputs, {}, {"no-sharing"}, 1))["results"][0];
  EXPECT_EQ(result["againstInput"]["saving"]["nodes"], 0);
  EXPECT_EQ(result["againstInput"]["saving"]["gpus"], -2);
  ASSERT_EQ(result["againstInput"]["moves"].size(), 1);
  EXPECT_EQ(result["againstInput"]["moves"][0]["pod"], "default/d");
}

// The placements are the independent witness: a saving needs a node for each pod that had one.
TEST(SavingsProperty, OneIsClaimedExactlyWhenEveryRunningPodIsPlaced) {
  int claimed = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    Seeded random(seed);
    std::string dump;
    for (const std::string node : {"n1", "n2", "n3", "n4"}) {
      dump += random.OneIn(4) ? CordonedT4(node) : T4Node(node, 1);
      dump += PodYaml({"a-" + node, node, random.Pick<std::string>({"0.2", "0.4", "0.6"})});
      if (random.OneIn(2)) dump += PodYaml({"b-" + node, node, "0.4"});
    }
    const Study study = RunStudy(ReadTexts({.nodes = dump}), {.repack = true, .keep_details = true},
                                 {"pack", "spread", "no-sharing"}, 1);
    const Json results = ResultsDocument(study);
    for (size_t i = 0; i < study.series.size(); ++i) {
      const Json& against = results["results"][i]["againstInput"];
      StringSet nodes;
      for (const Outcome::Row& row : study.series[i].runs[0].placements) nodes.insert(row.node);
      ASSERT_EQ(against["saving"].is_null(), nodes.contains("")) << dump;
      if (nodes.contains("")) continue;
      ++claimed;
      EXPECT_EQ(against["saving"]["nodes"], 4 - nodes.size()) << dump;
      EXPECT_EQ(against["freedNodes"].size(), 4 - nodes.size()) << dump;
    }
  }
  EXPECT_THAT(claimed, AllOf(testing::Gt(30), testing::Lt(150)));
}

TEST(Listings, AreBoundedAndKeepTheWorstAndTheWholeCount) {
  const Inputs inputs = ScenarioOf(
      "{name: n, model: T4}", "{name: web, replicas: 12001, share: 1}, {name: train, count: 8}");
  const Json results = ResultsDocument(RunStudy(inputs, {}, {"best-fit"}, 1));
  const Json& result = results["results"][0];
  EXPECT_EQ(result["unplaced"]["pods"], 12001);
  EXPECT_EQ(result["unplacedPods"].size(), kMostNamedPods);
  EXPECT_EQ(result["unplacedPods"][0]["pod"], "default/train-0");
  EXPECT_THAT(RenderResults(results), HasSubstr("and 11981 more"));
}

TEST(Findings, WhatWasIgnoredIsSaidBeforeTheTable) {
  Inputs inputs = ScenarioOf("{name: n, model: T4}", "{name: web, share: 1}");
  inputs.warnings = {"host ports are not modelled"};
  EXPECT_THAT(
      RenderResults(RepackOf(inputs)),
      HasSubstr("Ignored or assumed in the input:\n- host ports are not modelled\n\nPolicy"));
}

}  // namespace
}  // namespace slicepack
