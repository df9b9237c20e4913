// The dashboard of the real server, with the real kube-scheduler.
#include <fmt/core.h>

#include <string>

#include "tests/e2e/support/browser.h"
#include "tests/e2e/support/stack.h"

namespace slicepack {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Dashboard, ExplainsAWaitingPodAndTheAmountThatItShowsFits) {
  Stack stack;
  stack.proxy();
  // The first pod leaves 9.38 GiB free, which is nearer to 9.4 than to 9.3.
  stack.Start({T4Node("open", 1, 23028),
               Patched(T4Node("closed", 1), R"({"spec": {"unschedulable": true}})")});
  stack.Create(PodJson("first", {{"share", "0.583"}}));
  stack.Create(Patched(PodJson("plain", {}), R"({"spec": {"nodeName": "closed"}})"));
  stack.AwaitBound("first");
  stack.Create(PodJson("large", {{"memory", "20Gi"}}));
  Browser browser;
  browser.Open(fmt::format("http://127.0.0.1:{}/?pod=default/large", stack.port()));
  ASSERT_TRUE(browser.Shows(".pod-panel .reason", "memory exhausted"));
  EXPECT_THAT(
      browser.Text(".pod-panel .refusals"),
      AllOf(HasSubstr("1 node had no GPU with enough free memory: open"), HasSubstr("needs 20Gi")));
  EXPECT_THAT(browser.Text(".pod-panel .remedies"), HasSubstr("slicepack.io/memory of"));
  EXPECT_THAT(browser.Text("tr[data-node=closed]"),
              AllOf(HasSubstr("cordoned"), HasSubstr("1 pod without GPUs")));
  EXPECT_THAT(browser.Texts(".namespaces td"),
              ElementsAre("default", "0.58", "0.58", "13.1 GiB", "1", "1"));

  ASSERT_EQ(browser.Text(".models .prose"), "41.7%, 9.3 GiB, on open");
  stack.Create(PodJson("as-shown", {{"memory", "9.3Gi"}}));
  EXPECT_EQ(NodeOf(stack.AwaitBound("as-shown")), "open");
  browser.Type("header input", "as-shown");
  EXPECT_TRUE(browser.Shows(".running .prose", "9.3 GiB of GPU 0, T4"));
  EXPECT_EQ(browser.TakeErrors(), Json::array());

  stack.proxy().Refuse({}, 503);
  stack.proxy().BreakWatches();
  EXPECT_TRUE(browser.Shows(".trouble", "slicepack is not hearing from the API server"));
  stack.proxy().ClearRules();
  EXPECT_TRUE(browser.Shows(".freshness", "Updated at"));
}

TEST(Dashboard, ShowsWaitingGangsAndKeptRoomAsTheCommandsDo) {
  Stack stack({.values = {"settings.reserveAfterSeconds=1,settings.reserveForSeconds=3600"}});
  stack.Start({T4Node("n1", 4), T4Node("n2", 1)});
  stack.Create(PodJson("first", {{"share", "0.5"}, {"count", "2"}}));
  stack.AwaitBound("first");
  stack.Create(PodJson("large", {{"share", "1"}, {"count", "4"}}));
  stack.AwaitEvent("large", "room is kept for it");
  stack.Create(PodJson("pair", {{"share", "1"}, {"count", "2"}}));
  stack.CreateAll(
      Copies(PodJson("train", {{"share", "1"}, {"gang", "train"}, {"gang-size", "6"}}), 6));
  stack.Create(PodJson("launcher", {{"gang", "<b>mpi"}, {"gang-size", "3"}}));
  stack.AwaitSettled("", 1);

  Browser browser;
  browser.Open(fmt::format("http://127.0.0.1:{}/?pod=default/train-0", stack.port()));
  ASSERT_TRUE(browser.Shows(".gangs", "1 of 6 members of the gang default/train has room."));
  EXPECT_TRUE(browser.Shows(".gangs", "The gang default/<b>mpi has only 1 of its 3 pods"));
  EXPECT_THAT(browser.Text(".reservations"),
              AllOf(HasSubstr("default/large"), HasSubstr("long wait"),
                    HasSubstr("It waits for the end of default/first.")));
  EXPECT_THAT(browser.Text(".pending"),
              HasSubstr("It would fit on n1, but the room there is kept for default/large."));
  EXPECT_THAT(browser.Text(".map-totals"), HasSubstr("1 of 5 GPUs booked (20%) · 3 kept · 1 idle"));
  ASSERT_TRUE(browser.Shows(".pod-panel .lacking", "have no room beside the others"));
  EXPECT_THAT(browser.Text(".pod-panel .remedies"), HasSubstr("5 more nodes like n2"));
  browser.Resize(Browser::kPhoneWidth);
  EXPECT_THAT(browser.CutOff(".gangs td, .reservations td"), ElementsAre());
  EXPECT_EQ(browser.TakeErrors(), Json::array());

  const Json served = ParseJson(stack.Call("/v1/summary").body);
  const Json status = ParseJson(Checked(stack.Command({"status", "--show=summary", "-ojson"})));
  for (const char* field : {"gangs", "models"}) EXPECT_EQ(status[field], served[field]);
  EXPECT_EQ(status["reservations"].at(0)["awaited"], served["reservations"].at(0)["awaited"]);
  EXPECT_THAT(Checked(stack.Command({"explain", "launcher"})), HasSubstr("only 1 of its 3 pods"));
  EXPECT_THAT(
      Checked(stack.Command({"explain", "-f", SLICEPACK_SOURCE_DIR "/deploy/examples/gang.yaml"})),
      AllOf(HasSubstr("2 of 4 members of the gang default/Job/train have room."),
            HasSubstr("a gang size of 2")));
}

TEST(Commands, TheLastPodsOfAJobAreNoIncompleteGang) {
  Stack stack;
  stack.Start({T4Node("n1", 1)});
  stack.Create(PodJson("full", {{"share", "1"}}));
  stack.AwaitBound("full");
  const std::vector<Json> members =
      Copies(Patched(PodJson("job", {{"share", "1"}, {"gang-size", "2"}}), R"({"metadata": {
          "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": "1",
                               "controller": true}]}})"),
             2);
  stack.Create(members[0]);
  stack.api().MergePatch("/api/v1/namespaces/default/pods/job-0/status",
                         {{"status", {{"phase", "Succeeded"}}}});
  stack.Create(members[1]);
  stack.AwaitEvent("job-1", "free share");
  EXPECT_THAT(Checked(stack.Command({"status"})),
              AllOf(HasSubstr("share exhausted"), testing::Not(HasSubstr("GANG"))));
}

}  // namespace
}  // namespace slicepack
