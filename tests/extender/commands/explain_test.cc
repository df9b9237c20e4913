#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "extender/commands/explain/explanation.h"
#include "extender/commands/explain/new_pod.h"
#include "model/util/error.h"
#include "policies/scoring/baselines/baselines.h"
#include "tests/support/builders.h"

namespace slicepack {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class ExplainTest : public testing::Test {
 protected:
  std::string Text(const PodObject& object) {
    return RenderExplanation(Explain(object, {ledger_, budgets_, scorer_, "best-fit"}, {}), 3,
                             Colors::kOff);
  }

  Ledger ledger_;
  DisruptionBudgets budgets_;
  BestFit scorer_;
};

TEST_F(ExplainTest, AWaitingPodGetsTheNearestMissAndTheWaysOut) {
  NodeWith(1).Using(0, Share(500).Named("web")).AddTo(ledger_);
  for (const char* name : {"c1", "c2", "c3", "c4"}) NodeWith(0).Named(name).AddTo(ledger_);
  EXPECT_EQ(Text({Memory(12288).Named("llm")}),
            "default/llm asks for 12Gi of a GPU, and fits none of 5 nodes.\n"
            "\n"
            "1 node(s) had no GPU with enough free memory: n1\n"
            "  needs 12Gi; the most free is 7.5Gi, on n1 GPU 0\n"
            "4 node(s) advertised no GPU: c1, c2, c3 and 1 more\n"
            "\n"
            "It preempts no one: no pods of a priority below 0 would make room by leaving.\n"
            "\n"
            "It would fit now with any one of these:\n"
            "  - a slicepack.io/memory of 7.5Gi or less, on n1\n"
            "  - the end of default/web, on n1; a priority above 0 would bring it about\n"
            "  - another node like n1\n");
}

TEST_F(ExplainTest, ItSaysWhomAPodWouldPreemptOrWhatKeepsItFromThat) {
  NodeWith(1).Using(0, Share(600).Named("web")).AddTo(ledger_);
  const PodBuilder urgent = Share(500).Priority(9);
  EXPECT_THAT(Text({urgent}), HasSubstr("it would preempt on n1: default/web (priority 0)."));
  EXPECT_THAT(Text({urgent.Polite()}), HasSubstr("its preemptionPolicy is Never"));
  budgets_.Set({.ns = "default", .name = "all", .selector = std::vector<Requirement>()});
  EXPECT_THAT(Text({urgent}), HasSubstr("disruption budgets protect"));
}

TEST_F(ExplainTest, APodThatFitsGetsTheBestNodesInOrder) {
  NodeWith(2).Named("a").AddTo(ledger_);
  NodeWith(2).Named("b").Using(1, 500).AddTo(ledger_);
  EXPECT_THAT(Text({.pod = Share(250), .refusal = "2 node(s) had volume conflicts."}),
              testing::ContainsRegex("fits 2 of 2 nodes.*volume conflicts.*\n  b +1 .*\n  a +0 "));
}

TEST_F(ExplainTest, OtherPodsGetOneLine) {
  EXPECT_THAT(Text({.pod = Share(250), .node = "n1", .grants = {{"3"}}}),
              HasSubstr("asks for 0.25 of a GPU, and is on n1, GPU 3."));
  EXPECT_THAT(Text({.pod = NoGpu(), .unknown_keys = {"slicepack.io/shares"}}),
              testing::ContainsRegex("asks for no GPU.*\nNote: .*slicepack.io/shares"));
}

TEST(Manifest, GivesANewPodForEachWorkload) {
  const std::vector<Json> pods = PodsInManifest(R"(
kind: Service
metadata: {name: skipped}
---
kind: CronJob
metadata: {name: nightly, namespace: own}
spec: {jobTemplate: {spec: {template: {
  metadata: {annotations: {slicepack.io/share: 0.25}}, spec: {containers: [{name: a}]}}}}}
---
kind: List
items:
  - {kind: Pod, metadata: {name: copy, uid: "1"}, spec: {nodeName: n1, containers: [{name: a}]}}
)",
                                                "given");
  ASSERT_EQ(pods.size(), 2);
  EXPECT_EQ(ReadPodObject(pods[0]).pod->FullName(), "own/nightly");
  EXPECT_EQ(ReadPodObject(pods[0]).pod->gpu.share, 250);
  EXPECT_EQ(ReadPodObject(pods[1]).pod->uid, "given/copy");
  EXPECT_TRUE(ReadPodObject(pods[1]).is_pending());
}

TEST(Manifest, AMistakeIsNamedWithItsLine) {
  EXPECT_THAT([] { PodsInManifest("kind: Service\n---\nkind: Pod\n", "a"); },
              ThrowsMessage<Error>(HasSubstr("line 3: the pod has no spec.containers")));
  EXPECT_THAT([] { PodsInManifest("kind: Service\n", "a"); },
              ThrowsMessage<Error>(HasSubstr("no Pod")));
}

}  // namespace
}  // namespace slicepack
