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

}  // namespace
}  // namespace slicepack
