// Preemption, through the real kube-scheduler. There is no kubelet, so a victim stops when the test
// says so.
#include "tests/e2e/support/stack.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

Json Tenant(const std::string& name, const std::string& share, const std::string& node = "",
            const std::string& cpu = "100m") {
  Json pod = PodJson(name, share.empty() ? Labels() : Labels{{"share", share}});
  pod["metadata"]["labels"]["app"] = name;
  pod["spec"]["terminationGracePeriodSeconds"] = 120;
  if (!node.empty()) pod["spec"]["nodeSelector"]["kubernetes.io/hostname"] = node;
  return WithCpu(pod, cpu);
}

// Waits for that many pods to be stopping, and for any more to show.
std::vector<std::string> AwaitVictims(Stack& stack, size_t count) {
  std::vector<std::string> victims = stack.AwaitStopping(count, 3s);
  EXPECT_EQ(victims.size(), count);
  return victims;
}

TEST(Preemption, AnUrgentHalfEvictsTwoQuartersOfOneGpuAndKeepsTheRoomThroughARestart) {
  Stack stack;
  stack.Create(UrgentClass());
  stack.CreateAll({T4Node("a", 2), T4Node("b", 1)});
  const Process& first = stack.StartSlicepack();
  stack.StartScheduler();
  stack.CreateAll(Copies(Tenant("low", "0.25"), 17));
  stack.AwaitSettled("low", 12);

  stack.Create(Urgent(Tenant("urgent", "0.5")));
  const std::vector<std::string> victims = AwaitVictims(stack, 2);
  ASSERT_EQ(victims.size(), 2);
  const auto place = [&](const std::string& name) {
    const Json pod = stack.Pod(name);
    return NodeOf(pod) + ":" + AnnotationOf(pod, "devices");
  };
  const std::string freed = place(victims[0]);
  EXPECT_EQ(place(victims[1]), freed);
  stack.AwaitEvent(victims[0], "by default/urgent");
  stack.AwaitEvent("urgent", "default/" + victims[1]);
  EXPECT_EQ(stack.Pod("urgent")["status"]["nominatedNodeName"], freed.substr(0, 1));

  first.Kill();
  stack.StartSlicepack();
  stack.DeletePod(victims[0]);
  EXPECT_THAT(AwaitVictims(stack, 1), ElementsAre(victims[1]));
  EXPECT_EQ(stack.CountBound("low"), 11) << "the queue took the room";

  const auto exit = std::chrono::steady_clock::now();
  stack.DeletePod(victims[1]);
  stack.AwaitBound("urgent");
  std::cout << "bound " << (std::chrono::steady_clock::now() - exit) / 1ms
            << " ms after the exit\n";
  EXPECT_EQ(place("urgent"), freed);
  EXPECT_EQ(stack.CountBound("low"), 10);
  EXPECT_THAT(stack.Stopping(), IsEmpty());
}

TEST(Preemption, APodThatNeedsCpuAndGpuRoomCausesOneRoundOnOneNode) {
  Stack stack;
  stack.Create(UrgentClass());
  stack.Start({T4Node("a", 1), T4Node("b", 1), T4Node("c", 1)});
  stack.CreateAll({Tenant("gpu-a", "1", "a"), Tenant("gpu-b", "1", "b"), Tenant("gpu-c", "1", "c"),
                   Tenant("cpu-a", "", "a", "90"), Tenant("cpu-b", "", "b", "90")});
  stack.AwaitSettled("", 5);
  const auto finish = [&](const std::vector<std::string>& victims, const std::string& name) {
    for (const std::string& victim : victims) stack.DeletePod(victim);
    return NodeOf(stack.AwaitBound(name));
  };

  // Only c has the CPU, so slicepack evicts there, and the scheduler nowhere.
  stack.Create(Urgent(Tenant("first", "0.6", "", "50")));
  std::vector<std::string> victims = AwaitVictims(stack, 1);
  EXPECT_THAT(victims, ElementsAre("gpu-c"));
  stack.Create(Tenant("thief", "", "c", "90"));
  stack.AwaitEvent("thief", "Insufficient cpu");
  EXPECT_EQ(finish(victims, "first"), "c");

  // No node has it, so the scheduler evicts, and slicepack adds the GPU's tenant.
  stack.Create(Urgent(Tenant("second", "0.6", "", "50")));
  victims = AwaitVictims(stack, 2);
  const std::string node = finish(victims, "second");
  EXPECT_THAT(victims, UnorderedElementsAre("cpu-" + node, "gpu-" + node));
}

TEST(Preemption, ProtectedPodsStayAndNothingIsEvictedInVain) {
  Stack stack;
  stack.Create(UrgentClass());
  stack.cluster().StartControllerManager({"disruption"});
  stack.Start(
      {T4Node("key", 1), T4Node("daemon", 1), T4Node("system", 1), T4Node("pair", 1),
       T4Node("plain", 1),
       Patched(T4Node("reserve", 1),
               R"({"metadata": {"annotations": {"slicepack.io/system-reserve": "0.25"}}})")});
  const auto as_system = [](const Json& pod) {
    return Patched(pod, R"({"spec": {"priorityClassName": "system-node-critical"}})");
  };
  stack.CreateAll(Copies(Tenant("pair", "0.5", "pair", "45"), 2));
  stack.CreateAll(
      {Tenant("key", "1", "key", "90"), as_system(Tenant("system", "1", "system", "90")),
       Tenant("plain", "1", "plain", "90"), Tenant("filler", "0.75", "reserve"),
       Patched(Tenant("daemon", "1", "daemon", "90"), R"({"metadata": {"ownerReferences": [
                       {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "uid": "1", "controller": true}]}})")});
  stack.AwaitSettled("", 7);
  for (const std::string name : {"key", "pair-0", "pair-1"}) {
    stack.api().StrategicPatch("/api/v1/namespaces/default/pods/" + name + "/status",
                               ParseJson(R"({"status": {
        "phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}})"));
  }
  for (const std::string app : {"key", "pair"}) {
    stack.Create(ParseJson(R"({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget",
        "metadata": {"namespace": "default", "name": ")" +
                           app + R"("},
        "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": ")" +
                           app + R"("}}}})"));
  }
  ASSERT_TRUE(Eventually([&] {
    return stack.api().Get("/apis/policy/v1/namespaces/default/poddisruptionbudgets/pair")
               ["status"]["disruptionsAllowed"] == 1;
  }));

  // Each asks once by slicepack's route and once, short of CPU too, by the scheduler's.
  for (const std::string cpu : {"1", "40"}) {
    for (const std::string node : {"key", "daemon", "system", "pair"}) {
      stack.Create(Urgent(Tenant("wants-" + node + cpu, "1", node, cpu)));
    }
    stack.Create(Patched(Urgent(Tenant("wants-more" + cpu, "1", "plain", cpu)),
                         R"({"metadata": {"annotations": {"slicepack.io/memory": "20Gi"}}})"));
  }
  stack.AwaitSettled("wants", 0);
  stack.Create(Tenant("ordinary", "0.25", "reserve"));
  stack.AwaitEvent("ordinary", "reserve for system pods");
  stack.Create(as_system(Tenant("exporter", "0.25", "reserve")));
  stack.AwaitBound("exporter");
  EXPECT_THAT(AwaitVictims(stack, 0), IsEmpty());

  stack.Create(Urgent(Tenant("modest", "0.5", "pair")));
  EXPECT_THAT(AwaitVictims(stack, 1), ElementsAre(testing::StartsWith("pair-")));
}

TEST(Preemption, ARefusedEvictionLeadsToAnotherSetAndAFlagTurnsItAllOff) {
  Stack stack;
  stack.Create(UrgentClass());
  stack.Create(T4Node("n", 1));
  FaultProxy& proxy = stack.proxy();
  const Process& polite = stack.StartSlicepack({"--no-preemption"});
  stack.StartScheduler();
  stack.CreateAll({Tenant("large", "0.5"), Tenant("small-0", "0.25"), Tenant("small-1", "0.25")});
  stack.AwaitSettled("", 3);
  stack.Create(Urgent(Tenant("urgent", "0.5")));
  stack.AwaitEvent("urgent", "enough free share");
  EXPECT_TRUE(Consistently([&] { return proxy.Count({"POST", "/eviction"}) == 0; }, 1s));

  polite.Kill();
  proxy.Refuse({"POST", "/large/eviction"}, 429);
  stack.StartSlicepack();
  EXPECT_THAT(AwaitVictims(stack, 2), ElementsAre("small-0", "small-1"));
}

}  // namespace
}  // namespace slicepack
