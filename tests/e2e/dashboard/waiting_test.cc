// What the dashboard says of a pod that waits.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/dashboard/mock_dashboard.h"

namespace slicepack {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kExplanationOfLlm = R"json({
  "pod": "team-a/llm", "request": "12Gi of a GPU", "priority": 0, "outcome": "waits",
  "reason": "memory_exhausted", "message": "n1 had no GPU with enough free memory.",
  "nodes": 8, "fittingNodes": 0, "notes": ["<b>A note.</b>"],
  "refusals": [
    {"reason": "memory_exhausted", "message": "node(s) had no GPU with enough free memory",
     "couldHold": true, "nodes": ["n1"],
     "nearest": {"message": "needs 12Gi; the most free is 7.5Gi, on n1 GPU 0"}},
    {"reason": "no_gpus", "message": "node(s) advertised no GPU", "couldHold": false,
     "nodes": ["c1", "c2", "c3", "c4", "c5", "c6", "c7"]}],
  "remedies": [{"message": "a slicepack.io/memory of 7.5Gi or less, on n1"},
               {"message": "another node like n1"}],
  "preemption": {"victims": [], "message": ""}})json";

TEST_F(DashboardPage, AWaitingPodHasTheNumbersAndRemediesOfExplain) {
  server_.SetCluster(ClusterOf({NodeWith(1).Using(0, 500)}));
  server_.PatchSummary({{"pending", Json::array({PendingEntry("team-a/llm")})}});
  server_.SetExplanation("team-a/llm", ParseJson(kExplanationOfLlm));
  browser_.Resize(Browser::kPhoneWidth);
  Open();
  browser_.Click(".pending a");
  ASSERT_TRUE(browser_.Shows(".pod-panel", "It asks for 12Gi of a GPU, and fits none of 8 nodes."));
  EXPECT_EQ(browser_.Text(".refusals"),
            "1 node had no GPU with enough free memory: n1\nneeds 12Gi; the most free is 7.5Gi, on "
            "n1 GPU 0");
  EXPECT_EQ(browser_.Text(".unsuited"), "7 nodes advertised no GPU: c1, c2, c3, c4, c5 and 2 more");
  EXPECT_THAT(browser_.Texts(".remedies li"),
              ElementsAre("a slicepack.io/memory of 7.5Gi or less, on n1", "another node like n1"));
  EXPECT_EQ(browser_.Text(".pod-panel .note"), "Note: <b>A note.</b>");
  EXPECT_THAT(browser_.CutOff(".pod-panel *"), IsEmpty());

  browser_.Click(".refusals a");
  EXPECT_EQ(browser_.Text(".pod-panel"), "");
  EXPECT_THAT(browser_.Text(".node-panel"), HasSubstr("50% booked"));
  browser_.Back();
  EXPECT_EQ(browser_.Evaluate("location.search"), "?pod=team-a%2Fllm");
  EXPECT_TRUE(browser_.Shows(".pod-panel", "another node like n1"));

  server_.SetCluster(ClusterOf({NodeWith(1).Using(0, Memory(12288).Named("llm", "team-a"))}));
  server_.SetExplanation("team-a/llm", nullptr);
  EXPECT_TRUE(browser_.Shows(".pod-panel", "It is not waiting. It is on n1."));
  browser_.Type(".pod-panel .close", Browser::kEscape);
  EXPECT_EQ(browser_.Text(".pod-panel"), "");
}

TEST_F(DashboardPage, APodThatIsHeldBackIsNotSaidToFit) {
  server_.SetExplanation("a/gated", ParseJson(R"({"pod": "a/gated", "request": "1 whole GPU",
      "priority": 0, "outcome": "waits", "nodes": 9, "fittingNodes": 3, "reason": "gated",
      "message": "It is held back.", "gates": ["kueue.x-k8s.io/admission"],
      "schedulerMessage": "Scheduling is blocked"})"));
  Open("?pod=a/gated");
  ASSERT_TRUE(browser_.Shows(".pod-panel", "has room on 3 of 9 nodes"));
  EXPECT_THAT(browser_.Text(".pod-panel"),
              AllOf(HasSubstr("kueue.x-k8s.io/admission"),
                    HasSubstr("kube-scheduler last said: Scheduling is blocked"),
                    Not(HasSubstr("fit")), Not(HasSubstr("undefined"))));
  EXPECT_EQ(browser_.TakeErrors(), Json::array());
}

}  // namespace
}  // namespace slicepack
