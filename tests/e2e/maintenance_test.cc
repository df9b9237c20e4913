// Drains, the GPU Operator's work on a node, lost cards and usage, with the real agent.
#include <future>

#include "tests/e2e/support/node_doubles.h"

namespace slicepack {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// Its ReplicaSet does not exist, so nothing replaces it.
Json OwnedPod(const std::string& name, const std::string& share) {
  return Patched(PodJson(name, {{"share", share}}), R"({"metadata": {"labels": {"app": "web"},
      "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1",
                           "controller": true}]}})");
}

std::string PlaceOn(Stack& stack, const Json& pod) {
  return AnnotationOf(stack.AwaitBound(NameOf(stack.Create(pod))), "devices");
}

std::string PodNames(Stack& stack) {
  std::string names;
  for (const Json& pod : stack.Pods()) names += (names.empty() ? "" : " ") + NameOf(pod);
  return names;
}

void SetNodeLabel(Stack& stack, const std::string& key, const std::string& value) {
  stack.api().MergePatch("/api/v1/nodes/n1", {{"metadata", {{"labels", {{key, value}}}}}});
}

constexpr const char* kWebBudget = "/apis/policy/v1/namespaces/default/poddisruptionbudgets/web";

// Returns when the disruption controller allows that many evictions.
void KeepAvailable(Stack& stack, int pods, int allowed) {
  stack.api().MergePatch(kWebBudget, {{"spec", {{"minAvailable", pods}}}});
  ASSERT_TRUE(Eventually([&] {
    const Json budget = stack.api().Get(kWebBudget);
    return At(budget["status"], "observedGeneration") == budget["metadata"]["generation"] &&
           budget["status"]["disruptionsAllowed"] == allowed;
  }));
}

void CheckDrainOfOneCard(Stack& stack) {
  const RunResult rehearsal = stack.Command({"drain", "n1", "--gpu", "GPU-a", "--dry-run"});
  EXPECT_EQ(rehearsal.out,
            "would cordon GPU GPU-a of node n1\nwould evict default/a1\n"
            "would evict default/a2, once the budget web allows\n");
  EXPECT_EQ(PodNames(stack), "a1 a2 b bare c");
  EXPECT_EQ(AnnotationOf(stack.api().Get("/api/v1/nodes/n1"), "cordon"), "");
  EXPECT_THAT(stack.Command({"drain", "n1", "--gpu=7"}).err, HasSubstr("are: GPU-a, GPU-b, GPU-c"));
  EXPECT_THAT(stack.Command({"drain", "n7"}).err, HasSubstr("\"n7\" not found"));

  const RunResult stuck = stack.Command({"drain", "n1", "--gpu=0", "--timeout=0"});
  EXPECT_EQ(stuck.exit_code, 1);
  EXPECT_THAT(stuck.out, AllOf(HasSubstr("evicted default/a1"), HasSubstr("disruption budget")));
  EXPECT_THAT(stuck.err, HasSubstr("default/a2 would remain"));
  auto patient = std::async([&] { return stack.Command({"drain", "--gpu", "0", "n1"}); });
  stack.api().MergePatch(kWebBudget, {{"spec", {{"minAvailable", 2}}}});
  EXPECT_THAT(patient.get().out, HasSubstr("GPU 0 of node n1 is drained"));
  EXPECT_EQ(PodNames(stack), "b bare c");
  EXPECT_EQ(AnnotationOf(stack.api().Get("/api/v1/nodes/n1"), "cordon"), "0");
}

void CheckLostCard(Stack& stack, FakeMachine& machine) {
  machine.cards[1]["lost"] = true;
  machine.Save();
  stack.api().MergePatch("/api/v1/nodes/n1/status",
                         ParseJson(R"({"status": {"allocatable": {"nvidia.com/gpu": "2"}}})"));
  stack.AwaitEvent("b", "Not yet evicted, though node n1 has lost GPU GPU-b");
  stack.api().Delete(kWebBudget);
  stack.AwaitEvent("b", "Evicted, because node n1 has lost GPU GPU-b");
  EXPECT_EQ(PodNames(stack), "bare c");
}

void CheckOperatorAtWork(Stack& stack, const FakeMachine& machine) {
  SetNodeLabel(stack, "nvidia.com/mig.config.state", "pending");
  EXPECT_TRUE(Eventually([&] { return !machine.IsInUse(); }));
  stack.CreateAll({PodJson("next", {{"share", "0.1"}}), PodJson("cpu", {})});
  stack.AwaitEvent("next", "were having their GPU driver or MIG layout changed");
  stack.AwaitBound("cpu");
  EXPECT_EQ(PodNames(stack), "bare c cpu next");

  SetNodeLabel(stack, "nvidia.com/gpu-driver-upgrade-state", "pod-restart-required");
  SetNodeLabel(stack, "nvidia.com/mig.config.state", "success");
  stack.AwaitEvent("c", "Evicted, because the GPU Operator is upgrading the driver");
  EXPECT_FALSE(machine.IsInUse());
  EXPECT_EQ(NodeOf(stack.Pod("next")), "");
  SetNodeLabel(stack, "nvidia.com/gpu-driver-upgrade-state", "upgrade-done");
  EXPECT_EQ(AnnotationOf(stack.AwaitBound("next"), "devices"), "GPU-c");
  EXPECT_TRUE(Eventually([&] { return machine.IsInUse(); }));
}

TEST(Maintenance, PodsLeaveWithinTheirBudgetsAndNothingIsPlacedMeanwhile) {
  FakeMachine machine(3);
  const TempDir proc;
  const Endpoint metrics;
  Stack stack({.values = {"agent.enabled=true", "agent.metrics.enabled=true", "preemption=false",
                          "settings.evictions.lostGpu=true", "settings.evictions.lostGpuSeconds=0",
                          "settings.evictions.driverUpgrade=true"}});
  stack.cluster().StartControllerManager({"disruption"});
  stack.Start({T4Node("n1", 3)});
  StartAgent(stack, machine, "n1",
             {"--proc", proc.path(), "--metrics-listen=:" + std::to_string(metrics.port())});
  ASSERT_TRUE(Eventually([&] { return stack.Ledger("n1")["gpus"][0]["id"] == "GPU-a"; }));
  const auto kubelet = ReadyEachPod(stack);
  ASSERT_EQ(PlaceOn(stack, OwnedPod("a1", "0.5")), "GPU-a");
  ASSERT_EQ(PlaceOn(stack, OwnedPod("a2", "0.5")), "GPU-a");
  ASSERT_EQ(PlaceOn(stack, OwnedPod("b", "0.7")), "GPU-b");
  ASSERT_EQ(PlaceOn(stack, PodJson("bare", {{"share", "0.3"}})), "GPU-b");
  ASSERT_EQ(PlaceOn(stack, OwnedPod("c", "0.5")), "GPU-c");

  std::filesystem::create_directory(proc.path() / "42");
  proc.Write("42/cgroup", "0::/kubepods/pod" + StringAt(stack.Pod("c")["metadata"], "uid"));
  machine.cards[2]["compute"] = ParseJson("[[42, 8192]]");
  machine.Save();
  const std::string of_c = R"(_bytes{UUID="GPU-c",namespace="default",node="n1",pod="c"} )";
  EXPECT_TRUE(Eventually([&] {
    return testing::Value(
        metrics.Call("/metrics").body,
        AllOf(HasSubstr("used" + of_c + "8589934592"), HasSubstr("granted" + of_c + "8053063680")));
  })) << metrics.Call("/metrics").body;

  stack.Create(ParseJson(R"({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget",
      "metadata": {"name": "web", "namespace": "default"},
      "spec": {"selector": {"matchLabels": {"app": "web"}}}})"));
  KeepAvailable(stack, 3, 1);
  CheckDrainOfOneCard(stack);
  CheckLostCard(stack, machine);
  CheckOperatorAtWork(stack, machine);

  EXPECT_THAT(stack.Command({"drain", "n1"}).err,
              HasSubstr("default/bare, default/next would remain"));
  EXPECT_EQ(stack.Command({"drain", "n1", "--force"}).exit_code, 0);
  EXPECT_EQ(PodNames(stack), "cpu");
  EXPECT_EQ(stack.api().Get("/api/v1/nodes/n1")["spec"]["unschedulable"], true);
}

TEST(Maintenance, UncordonUndoesADrainOfCardsOrOfANode) {
  const FakeMachine machine(3);
  Stack stack({.values = {"agent.enabled=true"}});
  stack.Start({T4Node("n1", 3)});
  StartAgent(stack, machine, "n1");
  ASSERT_TRUE(Eventually([&] { return stack.Ledger("n1")["gpus"][0]["id"] == "GPU-a"; }));
  const auto node = [&] { return stack.api().Get("/api/v1/nodes/n1"); };
  const auto cordoned = [&] { return AnnotationOf(node(), "cordon"); };

  const std::string said = Checked(stack.Command({"drain", "n1", "--gpu", "GPU-a,1,2"}));
  EXPECT_THAT(said, HasSubstr("to undo that: slicepack uncordon n1 --gpu 0,1,2"));
  ASSERT_TRUE(Eventually([&] { return stack.Ledger("n1")["gpus"][2]["cordoned"] == true; }));
  stack.Create(PodJson("waiting", {{"share", "0.5"}}));
  stack.AwaitEvent("waiting", "cordoned GPUs");

  EXPECT_EQ(stack.Command({"uncordon", "n1", "--gpu=GPU-b", "--dry-run"}).out,
            "would uncordon GPU GPU-b of node n1\n");
  const RunResult typo = stack.Command({"uncordon", "n1", "--gpu=1,7"});
  EXPECT_EQ(typo.exit_code, 1);
  EXPECT_THAT(typo.err, HasSubstr("has no GPU \"7\""));
  EXPECT_EQ(cordoned(), "0,1,2");
  EXPECT_EQ(stack.Command({"uncordon", "n1", "--gpu=GPU-b"}).out,
            "uncordoned GPU GPU-b of node n1\n");
  EXPECT_EQ(AnnotationOf(stack.AwaitBound("waiting"), "devices"), "GPU-b");
  EXPECT_EQ(stack.Command({"uncordon", "n1", "--gpu=1"}).out, "GPU 1 of node n1 is not cordoned\n");

  EXPECT_THAT(stack.Command({"drain", "n1"}).out, HasSubstr("to undo that: slicepack uncordon n1"));
  EXPECT_THAT(stack.Command({"uncordon", "n1"}).out,
              AllOf(HasSubstr("uncordoned node n1\n"), HasSubstr("uncordon n1 --gpu 0,2")));
  EXPECT_FALSE(BoolAt(node()["spec"], "unschedulable"));
  EXPECT_EQ(cordoned(), "0,2");

  // An entry that was written by hand goes too, though it is a UUID, or of a card that has gone.
  stack.api().MergePatch("/api/v1/nodes/n1", ParseJson(R"({"metadata": {"annotations":
      {"slicepack.io/cordon": "0, GPU-c, GPU-gone"}}})"));
  Checked(stack.Command({"uncordon", "n1", "--gpu=GPU-gone"}));
  const size_t undo = said.find("slicepack uncordon");
  Checked(RunProgram(
      {"sh", "-c",
       BuiltProgram("slicepack") + said.substr(undo + 9, said.find('\n', undo) - undo - 9)},
      {.env = {{"KUBECONFIG", stack.cluster().kubeconfig()}}}));
  EXPECT_FALSE(node()["metadata"]["annotations"].contains("slicepack.io/cordon"));
}

TEST(Maintenance, ACardIsNotCalledDrainedWhileAPodMayUseIt) {
  Stack stack;
  stack.CreateAll({T4Node("n1", 2), T4Node("n2", 2)});
  stack.Create(Patched(OwnedPod("unlocated", "0.5"), R"({"spec": {"nodeName": "n1"},
      "metadata": {"annotations": {"slicepack.io/devices": "GPU-b"}}})"));
  stack.Create(
      Patched(PodJson("plugin", {}, {{"nvidia.com/gpu", "1"}}), R"({"spec": {"nodeName": "n2"}})"));
  EXPECT_THAT(stack.Command({"drain", "n1", "--gpu=0"}).err, HasSubstr("unlocated would remain"));
  EXPECT_THAT(stack.Command({"drain", "n2", "--gpu=0"}).err, HasSubstr("plugin would remain"));
  EXPECT_THAT(stack.Command({"drain", "n2"}).out, HasSubstr("n2 is drained of pinned pods"));
  EXPECT_EQ(PodNames(stack), "plugin unlocated");
}

TEST(Maintenance, ADrainSaysWhenItTakesAPartOfAGang) {
  Stack stack;
  stack.CreateAll({T4Node("n1", 2), T4Node("n2", 2)});
  const auto run = [&](const std::string& name, const std::string& gang, const std::string& node) {
    Json pod = OwnedPod(name, "0.25");
    pod["spec"]["nodeName"] = node;
    pod["metadata"]["annotations"].update({{"slicepack.io/gang", gang},
                                           {"slicepack.io/gang-size", "2"},
                                           {"slicepack.io/devices", "0"}});
    stack.Create(pod);
  };
  run("a0", "split", "n1");
  run("a1", "split", "n2");
  run("b0", "whole", "n1");
  run("b1", "whole", "n1");
  EXPECT_THAT(Checked(stack.Command({"drain", "n1", "--gpu=0", "--dry-run"})),
              testing::AllOf(HasSubstr("the gang default/split would lose 1 of its 2 running pods; "
                                       "this leaves default/a1\n"),
                             testing::Not(HasSubstr("default/whole"))));
  EXPECT_THAT(stack.Command({"drain", "n1", "--timeout=0"}).out,
              HasSubstr("the gang default/split loses 1 of its 2 running pods"));
}

}  // namespace
}  // namespace slicepack
