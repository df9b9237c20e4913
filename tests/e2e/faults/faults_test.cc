// Faults between slicepack and the real API server. Where the order of calls is the point, the test
// makes kube-scheduler's calls itself.
#include <future>

#include "tests/e2e/support/stack.h"
#include "tests/support/free_port.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Faults, FiftyParallelBindsBehindAStalledWatchBookOneCardExactly) {
  Stack stack;
  stack.Create(T4Node("n", 1, 16384));
  FaultProxy& proxy = stack.proxy();
  stack.StartSlicepack();
  proxy.HoldWatches();

  std::vector<Json> pods;
  for (const Json& pod : Copies(PodJson("p", {{"memory", "4Gi"}}), 50)) {
    pods.push_back(stack.Create(pod));
  }
  // As if each had passed filter: holds would let only four of them get this far.
  std::vector<std::future<std::string>> binds;
  binds.reserve(pods.size());
  for (const Json& pod : pods) {
    binds.push_back(std::async(std::launch::async, [&] { return stack.Bind(pod, "n"); }));
  }
  int succeeded = 0;
  for (auto& bind : binds) succeeded += bind.get().empty() ? 1 : 0;
  EXPECT_EQ(succeeded, 4);
  EXPECT_EQ(stack.CountBound(), 4);
  EXPECT_EQ(proxy.Count(kBindings), 4);
}

TEST(Faults, AShareLastsExactlyAsLongAsItsPod) {
  Stack stack;
  stack.Create(T4Node("n", 1));
  FaultProxy& proxy = stack.proxy();
  stack.StartSlicepack();
  const auto run = [&](const Json& pod) { EXPECT_EQ(stack.Bind(stack.Create(pod), "n"), ""); };
  const auto comes_to = [&](int milli) {
    return Eventually([&] { return stack.UsedMilli("n") == milli; });
  };
  run(Patched(PodJson("slow", {{"share", "100m"}}),
              R"({"spec": {"terminationGracePeriodSeconds": 600}})"));
  run(PodJson("job", {{"share", "20m"}}));
  run(PodJson("gone", {{"share", "300m"}}));
  run(PodJson("reborn", {{"share", "400m"}}));

  stack.api().Delete("/api/v1/namespaces/default/pods/slow");
  stack.api().MergePatch("/api/v1/namespaces/default/pods/job/status",
                         ParseJson(R"({"status": {"phase": "Succeeded"}})"));
  EXPECT_TRUE(comes_to(800)) << "a terminating pod counts, and a finished one does not";

  proxy.HoldWatches();
  stack.DeletePod("gone");
  stack.DeletePod("reborn");
  run(PodJson("reborn", {{"share", "50m"}}));
  proxy.ExpireWatches();
  proxy.ReleaseWatches();
  EXPECT_TRUE(comes_to(150));
  EXPECT_THAT(stack.Ledger("n")["gpus"][0]["pods"], ElementsAre("default/reborn", "default/slow"));
}

TEST(Faults, AFailedBindFreesItsRoomOnlyOnceItCannotLand) {
  Stack stack;
  stack.Create(T4Node("n", 1));
  FaultProxy& proxy = stack.proxy();
  stack.StartSlicepack();
  const Json pod = stack.Create(PodJson("p", {{"share", "0.6"}}));
  const Json rival = stack.Create(PodJson("rival", {{"share", "0.6"}}));
  const Json small = stack.Create(PodJson("small", {{"share", "0.4"}}));

  for (int i = 0; i < 100; ++i) ASSERT_THAT(stack.Filter(pod, {"n"}), ElementsAre("n"));
  EXPECT_THAT(stack.Filter(small, {"n"}), ElementsAre("n")) << "a pod holds once";

  proxy.Refuse(kBindings, 403, 1);
  EXPECT_NE(stack.Bind(pod, "n"), "");
  EXPECT_EQ(stack.UsedMilli("n"), 0);

  // The Binding is stuck on its way, and so is the fence.
  proxy.Keep(kBindings, 1);
  proxy.Refuse(kNudges, 503);
  EXPECT_NE(stack.Bind(pod, "n"), "");
  EXPECT_TRUE(Eventually([&] { return proxy.Count(kNudges) >= 2; }));
  EXPECT_THAT(stack.Bind(rival, "n"), HasSubstr("enough free share"));
  proxy.ClearRules();
  EXPECT_TRUE(Eventually([&] { return stack.UsedMilli("n") == 0; }));
  EXPECT_EQ(proxy.DeliverKept(), 409);

  // The Binding lands, and neither its reply nor the watch says so.
  proxy.HoldWatches();
  proxy.LoseReply(kBindings, 1);
  EXPECT_NE(stack.Bind(rival, "n"), "");
  EXPECT_EQ(NodeOf(stack.Pod("rival")), "n");
  EXPECT_TRUE(Consistently([&] { return stack.UsedMilli("n") == 600; }, 500ms));
  EXPECT_NE(stack.Bind(pod, "n"), "");
}

TEST(Faults, AfterARestartNothingBindsBeforeTheListAndOldBindingsAreFenced) {
  Stack stack;
  stack.Create(T4Node("n", 1));
  FaultProxy& proxy = stack.proxy();
  const Process& first = stack.StartSlicepack();
  const Json pod = stack.Create(PodJson("p", {{"share", "0.6"}}));
  const Json rival = stack.Create(PodJson("rival", {{"share", "0.6"}}));
  proxy.Keep(kBindings, 1);
  proxy.Refuse(kNudges, 503);
  EXPECT_NE(stack.Bind(pod, "n"), "");
  first.Kill();
  proxy.ClearRules();

  proxy.HoldLists("/pods");
  stack.LaunchSlicepack();
  ASSERT_TRUE(Eventually([&] { return stack.Call("/healthz").status == 200; }));
  EXPECT_THAT(stack.Bind(rival, "n"), HasSubstr("the list of pods"));
  EXPECT_EQ(stack.Call("/readyz").status, 503);
  proxy.ReleaseLists();
  EXPECT_TRUE(Eventually([&] { return stack.Bind(rival, "n").empty(); }));
  EXPECT_EQ(proxy.DeliverKept(), 409);
}

// It takes the 70 s for which a write may be in flight.
TEST(Faults, ADeadWebhookForPodStatusDelaysTheStartButDoesNotPreventIt) {
  Stack stack;
  stack.Create(T4Node("n", 1));
  const Json pod = stack.Create(PodJson("p", {{"share", "0.6"}}));
  Json hooks = ParseJson(R"({"metadata": {"name": "dead"}, "webhooks": [{
      "name": "dead.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
      "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"],
                 "resources": ["pods/status"]}]}]})");
  hooks["webhooks"][0]["clientConfig"]["url"] = "https://127.0.0.1:" + std::to_string(FreePort());
  stack.api().Create("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
                     hooks);
  ASSERT_TRUE(Eventually([&] {
    try {
      stack.api().MergePatch("/api/v1/namespaces/default/pods/p/status", Json::object());
      return false;
    } catch (const kube::ApiError&) {
      return true;
    }
  }));

  stack.LaunchSlicepack();
  ASSERT_TRUE(Eventually([&] { return stack.Call("/healthz").status == 200; }));
  EXPECT_TRUE(Consistently([&] { return !stack.Bind(pod, "n").empty(); }, 2s));
  EXPECT_THAT(stack.cluster().Log("slicepack"), HasSubstr("failed calling webhook"));
  EXPECT_TRUE(Eventually([&] { return stack.Call("/readyz").status == 200; }, 120s));
  EXPECT_EQ(stack.Bind(pod, "n"), "");
}

TEST(Faults, APodIsWokenWhenSlicepackLearnsOfRoomAfterTheSchedulerDid) {
  Stack stack;
  FaultProxy& proxy = stack.proxy();
  stack.Start({T4Node("n", 1)});
  stack.Create(PodJson("first", {{"share", "1"}}));
  stack.AwaitBound("first");
  stack.Create(PodJson("second", {{"share", "1"}}));
  stack.AwaitEvent("second", "enough free share");
  // Past its backoff, so that the scheduler's own retry comes at once, and too early.
  ASSERT_TRUE(Consistently([&] { return NodeOf(stack.Pod("second")).empty(); }, 2500ms));

  proxy.DelayWatches(2s);
  stack.DeletePod("first");
  EXPECT_TRUE(Eventually([&] { return !NodeOf(stack.Pod("second")).empty(); }, 20s));
  EXPECT_EQ(proxy.Count(kNudges), 1);
}

// Kubernetes 1.30 would leave each for five minutes, since the webhook gave it the quota limit.
TEST(Faults, ANewOrRelabelledNodeEndsTheWaitOfAPodThatSelectsIt) {
  Stack stack({.webhook = true});
  stack.Start({T4Node("old", 1)});
  for (const std::string pool : {"added", "relabelled"}) {
    Json pod = PodJson(pool, {{"share", "0.5"}});
    pod["spec"]["nodeSelector"]["pool"] = pool;
    stack.Create(pod);
    stack.AwaitEvent(pool, "node affinity/selector");
  }
  const Json relabel = ParseJson(R"({"metadata": {"labels": {"pool": "relabelled"}}})");
  stack.api().MergePatch("/api/v1/nodes/old", relabel);
  EXPECT_EQ(NodeOf(stack.AwaitBound("relabelled")), "old");
  stack.Create(Patched(T4Node("new", 1), R"({"metadata": {"labels": {"pool": "added"}}})"));
  EXPECT_EQ(NodeOf(stack.AwaitBound("added")), "new");
}

TEST(Faults, OtherSchedulersPodsAndChangedNodesAreAccountedForAndFlagged) {
  Stack stack;
  stack.CreateAll({T4Node("one", 1), T4Node("two", 2)});
  stack.StartSlicepack();
  const Json probe = PodJson("probe", {{"share", "0.1"}});
  const auto foreign = [](const std::string& node) {
    return Patched(PodJson("foreign-" + node, {}, {{"nvidia.com/gpu", "1"}}),
                   R"({"spec": {"nodeName": ")" + node + R"("}})");
  };
  ASSERT_EQ(stack.Bind(stack.Create(PodJson("pinned", {{"share", "0.5"}, {"count", "2"}})), "two"),
            "");
  stack.CreateAll({foreign("one"), foreign("two")});
  stack.AwaitEvent("two", "another scheduler placed some");
  EXPECT_TRUE(Eventually([&] { return stack.UsedMilli("one") == 1000; }));
  EXPECT_THAT(stack.Filter(probe, {"one", "two"}), IsEmpty());

  stack.DeletePod("foreign-two");
  EXPECT_TRUE(Eventually([&] { return stack.Filter(probe, {"one", "two"}).size() == 1; }));
  stack.api().MergePatch("/api/v1/nodes/two/status", ParseJson(R"({
      "metadata": {"labels": {"nvidia.com/gpu.count": "1"}},
      "status": {"capacity": {"nvidia.com/gpu": "1"}, "allocatable": {"nvidia.com/gpu": "1"}}})"));
  stack.AwaitEvent("two", R"(default/pinned is booked on GPU "1", which the node no longer has)");
  EXPECT_EQ(stack.Ledger("two")["gpus"].size(), 1);
  EXPECT_THAT(stack.Filter(PodJson("pair", {{"share", "0.1"}, {"count", "2"}}), {"two"}),
              IsEmpty());
}

}  // namespace
}  // namespace slicepack
