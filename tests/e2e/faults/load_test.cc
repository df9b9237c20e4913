// One slicepack under strain: a slow API server, a rotating token, and calls from all sides.
#include <fmt/core.h>

#include <csignal>
#include <future>

#include "tests/e2e/support/audits/audit.h"
#include "tests/e2e/support/stack.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(Load, NeitherUnplaceablePodsNorAStalledWriteHoldUpOtherPods) {
  Stack stack;
  FaultProxy& proxy = stack.proxy();
  proxy.SetLatency(50ms);
  stack.Start({T4Node("n", 4)});
  stack.CreateAll(Copies(PodJson("huge", {{"memory", "80Gi"}}), 2000));
  // The scheduler takes pods in order, so it has then tried them all.
  stack.Create(PodJson("last", {{"share", "0.1"}}));
  stack.AwaitBound("last");

  proxy.Hang(kBindings, 1);
  stack.Create(PodJson("stalled", {{"share", "0.1"}}));
  ASSERT_TRUE(Eventually([&] { return proxy.Count(kBindings) == 2; }));
  const std::vector<Json> others = Copies(PodJson("other", {{"share", "0.1"}}), 20);
  stack.CreateAll(others);
  for (const Json& pod : others) stack.AwaitBound(NameOf(pod));
  EXPECT_EQ(NodeOf(stack.Pod("stalled")), "") << "the others waited until its Binding timed out";
  EXPECT_EQ(proxy.Count({"", "huge"}), 0) << "a pod that fits nowhere costs no API call";
  proxy.ClearRules();
  stack.AwaitBound("stalled");
}

// The token file of a pod's service account, which the kubelet replaces.
TEST(Load, BindsAndWatchesGoOnWhenTheTokenRotates) {
  Stack stack;
  const TempDir& folder = stack.cluster().folder();
  const std::string system = "/api/v1/namespaces/slicepack-system";
  const auto write_token = [&](const std::string& secret) {
    stack.api().Create(system + "/secrets", {{"metadata", {{"name", secret}}}});
    const Json bound = {{"apiVersion", "v1"}, {"kind", "Secret"}, {"name", secret}};
    const Json reply = stack.api().Create(system + "/serviceaccounts/slicepack/token",
                                          {{"spec", {{"boundObjectRef", bound}}}});
    return folder.Write("token", StringAt(At(reply, "status"), "token"));
  };
  std::string config = FileText(stack.cluster().kubeconfig());
  config.erase(config.find("token: "));
  const std::string old_token = FileText(write_token("old"));
  const std::string revoked = folder.Write("revoked", config + "token: " + old_token);
  stack.Create(T4Node("n", 1));
  stack.cluster().Start(
      "slicepack",
      {BuiltProgram("slicepack"), "serve", fmt::format("--listen=127.0.0.1:{}", stack.port()),
       "--kubeconfig=" +
           folder.Write("rotating", config + "tokenFile: " + (folder.path() / "token").string())});
  ASSERT_TRUE(Eventually([&] { return stack.Call("/readyz").status == 200; }));
  EXPECT_EQ(stack.Bind(stack.Create(PodJson("before", {{"share", "0.6"}})), "n"), "");

  write_token("new");
  stack.api().Delete(system + "/secrets/old");
  // This ends the open watches, and the API server's memory of the old token.
  stack.cluster().RestartApiServer();
  EXPECT_THAT(stack.cluster().Kubectl({"--kubeconfig=" + revoked, "get", "--raw=/api"}).err,
              HasSubstr("logged in"));
  stack.DeletePod("before");
  EXPECT_TRUE(Eventually([&] { return stack.UsedMilli("n") == 0; }));
  EXPECT_EQ(stack.Bind(stack.Create(PodJson("after", {{"share", "0.6"}})), "n"), "");
}

void CheckBothRequestForms(Stack& stack) {
  const Json pod = PodJson("asked", {{"share", "0.1"}});
  const Json items = {T4Node("n", 2), T4Node("unknown", 1)};
  const auto filter = [&](const Json& args) {
    return ParseJson(stack.Call("/filter", DumpJson(args)).body);
  };
  Json by_name = filter({{"Pod", pod}, {"NodeNames", Json::array({"n", "unknown"})}});
  Json by_object = filter({{"Pod", pod}, {"Nodes", {{"items", items}}}});
  EXPECT_EQ(by_name["NodeNames"], Json{"n"});
  EXPECT_EQ(by_object["Nodes"]["items"], Json::array({items[0]}));
  EXPECT_TRUE(by_name["Nodes"].is_null() && by_object["NodeNames"].is_null());
  for (const Json& reply : {by_name, by_object}) {
    Json refused = reply["FailedNodes"];
    refused.update(reply["FailedAndUnresolvableNodes"]);
    EXPECT_THAT(StringAt(refused, "unknown"), HasSubstr("slicepack"));
  }
}

// Most telling under ThreadSanitizer.
TEST(Load, VerbsWatchesAndSettingsAllChangeAtOnce) {
  Stack stack({.values = {"settings.policy=pack"}});
  stack.Create(T4Node("n", 2));
  const Process& slicepack = stack.StartSlicepack();
  const auto churn = [&](int worker) {
    for (int i = 0; i < 15; ++i) {
      const Json pod = stack.Create(PodJson(fmt::format("p{}-{}", worker, i), {{"share", "400m"}}));
      const std::string args = DumpJson({{"Pod", pod}, {"NodeNames", Json::array({"n", "flap"})}});
      for (const char* verb : {"/filter", "/prioritize", "/preempt"}) {
        EXPECT_EQ(stack.Call(verb, args).status, 200);
      }
      stack.Bind(pod, "n");
      EXPECT_THAT(Audit(stack.Pods(), {{"n", 2}}).faults(), testing::Each(HasSubstr("waits")));
      stack.DeletePod(NameOf(pod));
    }
  };
  std::vector<std::future<void>> workers(6);
  for (int i = 0; i < 6; ++i) workers[i] = std::async(std::launch::async, churn, i);
  for (int i = 0; workers[0].wait_for(30ms) != std::future_status::ready; ++i) {
    stack.Create(T4Node("flap", 1 + i % 4));
    stack.api().MergePatch(
        "/api/v1/namespaces/slicepack-system/configmaps/slicepack-settings",
        {{"data", {{"settings.yaml", i % 2 == 0 ? "policy: fgd" : "policy: pack"}}}});
    EXPECT_EQ(stack.Call("/v1/cluster").status, 200);
    stack.api().Delete("/api/v1/nodes/flap");
  }
  for (auto& worker : workers) worker.get();
  EXPECT_TRUE(Eventually([&] { return stack.UsedMilli("n", 0) + stack.UsedMilli("n", 1) == 0; }));
  EXPECT_THAT(stack.cluster().Log("slicepack"), HasSubstr("policy fgd"));
  CheckBothRequestForms(stack);
  slicepack.Signal(SIGTERM);
  EXPECT_EQ(slicepack.Wait(), 0);
}

}  // namespace
}  // namespace slicepack
