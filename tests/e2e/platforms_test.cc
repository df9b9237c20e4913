// Each kind of node and request, through the real kube-scheduler.
#include "tests/e2e/support/stack.h"

namespace slicepack {
namespace {

using testing::HasSubstr;

Json OnNode(const std::string& node, Json pod) {
  pod["spec"]["nodeSelector"]["kubernetes.io/hostname"] = node;
  return pod;
}

Json GkeK80Node(const std::string& name) {
  return NodeJson(name,
                  {{"cloud.google.com/gke-accelerator", "nvidia-tesla-k80"},
                   {"cloud.google.com/gke-gpu-sharing-strategy", "time-sharing"},
                   {"cloud.google.com/gke-max-shared-clients-per-gpu", "48"}},
                  {{"nvidia.com/gpu", "48"}});
}

TEST(Platforms, PluginPodsFillGkeClientsAndDistributedCloudSlicesExactly) {
  const std::string slice = "nvidia.com/mig-1g.10gb-NVIDIA_A100_80GB_PCIE";
  Stack stack({.webhook = true});
  stack.Start({GkeK80Node("gke"), GkeK80Node("gke-2"), NodeJson("gdc", {}, {{slice, "7"}})});

  stack.CreateAll(Copies(OnNode("gke", PodJson("client", {}, {{"nvidia.com/gpu", "1"}})), 50));
  stack.AwaitSettled("client", 48);
  EXPECT_EQ(stack.Ledger("gke")["gpus"][0]["pods"].size(), 48);

  stack.CreateAll(Copies(PodJson("sliced", {}, {{slice, "3"}}), 3));
  stack.AwaitSettled("sliced", 2);

  // kube-scheduler alone would bind these: the plugin would fail one, and the others overbook.
  stack.Create(PodJson("double", {}, {{"nvidia.com/gpu", "2"}}));
  stack.AwaitEvent("double", "device plugin that refuses that many units");
  stack.CreateAll(Copies(PodJson("sized", {{"memory", "4Gi"}}, {{"nvidia.com/gpu", "1"}}), 3));
  stack.AwaitSettled("sized", 2);
}

TEST(Platforms, AWaitingPodsEventNamesItsOwnCause) {
  Stack stack;
  stack.Start({T4Node("busy", 2), Patched(T4Node("tainted", 1), R"({"spec": {"taints": [
           {"key": "nvidia.com/gpu", "value": "Exists", "effect": "NoSchedule"}]}})"),
               Patched(T4Node("sliced", 1), R"({"status": {"capacity": {"nvidia.com/gpu": "2"}},
           "metadata": {"labels": {"nvidia.com/gpu.replicas": "2",
                                   "nvidia.com/gpu.sharing-strategy": "time-slicing"}}})"),
               Patched(T4Node("sick", 2), R"({"status": {"allocatable": {
           "cpu": "96", "memory": "384Gi", "pods": "250", "nvidia.com/gpu": "1"}}})")});
  stack.Create(OnNode("busy", PodJson("tenant-a", {{"share", "0.6"}, {"count", "2"}})));
  EXPECT_EQ(AnnotationOf(stack.AwaitBound("tenant-a"), "devices"), "0,1");
  stack.Create(OnNode("busy", PodJson("tenant-b", {{"share", "0.2"}})));
  stack.CreateAll(Copies(OnNode("sliced", PodJson("tenant", {{"share", "0.1"}})), 2));
  stack.AwaitSettled("tenant", 4);

  struct Case {
    std::string name;
    std::string node;
    Labels asks;
    std::string words;
  };
  const std::vector<Case> cases = {
      {"share", "busy", {{"share", "0.5"}}, "1 node(s) had no GPU with enough free share"},
      {"memory", "busy", {{"memory", "7Gi"}}, "no GPU with enough free memory"},
      {"clients", "sliced", {{"share", "0.1"}}, "no GPU with a free client slot"},
      {"count", "busy", {{"share", "0.3"}, {"count", "2"}}, "fewer GPUs than the requested count"},
      {"model", "busy", {{"share", "0.1"}, {"models", "A100"}}, "no GPU of the requested model"},
      {"taint", "tainted", {{"share", "0.1"}}, "untolerated taint"},
      {"health", "sick", {{"share", "0.1"}}, "had an unhealthy GPU"},
      {"mig", "busy", {{"mig", "1g.10gb"}}, "no slicepack agent"},
      {"typo",
       "busy",
       {{"share", "0,5"}},
       R"(slicepack.io/share is "0,5"; decimals follow a point)"},
      {"unit", "busy", {{"memory", "16384"}}, "add a unit"}};
  for (const Case& one : cases) stack.Create(OnNode(one.node, PodJson(one.name, one.asks)));
  for (const Case& one : cases) stack.AwaitEvent(one.name, one.words);

  // None of them harms another pod.
  stack.Create(Patched(OnNode("tainted", PodJson("tolerant", {{"share", "0.1"}, {"shrae", "1"}})),
                       R"({"spec": {"tolerations": [
      {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}]}})"));
  stack.Create(PodJson("plain", {{"devices", "0"}}));
  EXPECT_EQ(NodeOf(stack.AwaitBound("tolerant")), "tainted");
  stack.AwaitEvent("tolerant", "does not know the annotation \"slicepack.io/shrae\"");
  EXPECT_EQ(AnnotationOf(stack.AwaitBound("plain"), "devices"), "") << "it was copied, not granted";
  EXPECT_EQ(stack.CountBound(), 6);
}

TEST(Platforms, ASchedulerThatSendsWholeNodesAndAQuotaLimitWorksToo) {
  Stack stack({.webhook = true});
  stack.CreateAll({T4Node("a", 1), T4Node("b", 1)});
  stack.StartSlicepack();
  stack.StartScheduler(/*without=*/"nodeCacheCapable");
  stack.CreateAll(Copies(PodJson("p", {{"share", "0.5"}}, {{"slicepack.io/milli-gpu", "500"}}), 5));
  stack.AwaitSettled("p", 4);

  const RunResult status = stack.Command({"status"});
  EXPECT_THAT(status.out, HasSubstr("[##########]  100%"));
  EXPECT_THAT(status.out, HasSubstr("2 of 2 GPUs booked (100.0%) by 4 pods on 2 nodes"));
}

}  // namespace
}  // namespace slicepack
