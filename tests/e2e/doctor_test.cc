// `slicepack doctor`, as faults are planted one after another in a sound installation.
#include "extender/kube/cluster_api.h"
#include "tests/e2e/support/stack.h"

namespace slicepack {
namespace {

using testing::HasSubstr;

class Doctor : public testing::Test {
 protected:
  // Each finding on a line: "SEVERITY CHECK SUBJECT: PROBLEM".
  std::string Findings(Argv flags = {}) {
    flags.insert(flags.begin(), {"doctor", "--output=json"});
    const RunResult result = stack.Command(flags);
    const Json report = ParseJson(result.out);
    std::string lines;
    for (const Json& finding : report["findings"]) {
      EXPECT_NE(finding["fix"], "");
      for (const std::string subject : finding["subjects"]) {
        lines += StringAt(finding, "severity") + " " + StringAt(finding, "check") + " " + subject +
                 ": " + StringAt(finding, "problem") + "\n";
      }
    }
    EXPECT_EQ(result.exit_code, lines.starts_with("error") ? 1 : 0) << lines;
    return lines;
  }

  // The finding must not be there before the fault, and must be after it.
  void Plant(const std::string& finding, const std::function<void()>& fault) {
    EXPECT_THAT(last, testing::Not(HasSubstr(finding)));
    fault();
    EXPECT_TRUE(Eventually([&] { return (last = Findings()).find(finding) != std::string::npos; },
                           std::chrono::seconds(30)))
        << finding << " is not among:\n"
        << last;
  }
  void PlantObject(const std::string& finding, const Json& object) {
    Plant(finding, [&] { stack.Create(object); });
  }
  void PlantPatch(const std::string& finding, const std::string& path, std::string_view patch) {
    Plant(finding, [&] { stack.api().StrategicPatch(path, ParseJson(patch)); });
  }
  void PlantDeletion(const std::string& finding, const std::string& path) {
    Plant(finding, [&] { stack.api().Delete(path); });
  }

  void PlantInNodesAndPods();
  void PlantInRuntime();

  static constexpr const char* kDeployment =
      "/apis/apps/v1/namespaces/slicepack-system/deployments/slicepack";
  static constexpr const char* kRuntimeClass = "/apis/node.k8s.io/v1/runtimeclasses/nvidia";
  static constexpr const char* kWebhooks =
      "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/slicepack";

  Stack stack{{.webhook = true, .lease = true, .values = {"agent.enabled=true"}}};
  std::string last;
};

void Doctor::PlantInNodesAndPods() {
  const Json foreign = Patched(PodJson("foreign", {}, {{"nvidia.com/gpu", "1"}}),
                               R"({"spec": {"schedulerName": "volcano"}})");
  PlantObject("warning pools node n1: the scheduler volcano sees", foreign);
  stack.api().MergePatch("/api/v1/nodes/n1", ParseJson(R"({"spec": {"taints": [
      {"key": "slicepack.io/mode", "value": "pinned", "effect": "NoSchedule"}]}})"));
  EXPECT_EQ(last = Findings(), "") << "the fix works";
  PlantObject("warning pods DaemonSet default/logs: it does not tolerate",
              Patched(PodJson("logs", {}), R"({"spec": {"nodeName": "n1"}, "metadata": {
                  "ownerReferences": [{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "logs", "uid": "1"}]}})"));
  PlantObject("error pools node n1: pinned pods and pods that request nvidia.com/gpu share",
              Patched(foreign, R"({"metadata": {"name": "mixed"}, "spec": {"nodeName": "n1"}})"));
  PlantObject("warning nodes node dark: the labels show GPUs",
              NodeJson("dark", {{"nvidia.com/gpu.product", "Tesla-T4"}}, {}));
  PlantObject(
      "warning nodes node gke: it counts among the node(s) ran GKE's",
      NodeJson("gke",
               {{"cloud.google.com/gke-accelerator", "nvidia-l4"}, {"slicepack.io/mode", "pinned"}},
               {{"nvidia.com/gpu", "1"}}));

  stack.Create(ParseJson(
      R"({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "gpu-operator"}})"));
  EXPECT_THAT(Findings({"-n", "gpu-operator"}), HasSubstr("error webhook namespace gpu-operator"));
  const Json exempt = Patched(PodJson("unset", {{"share", "0.1"}}),
                              R"({"metadata": {"namespace": "gpu-operator"}})");
  PlantObject("error pods pod gpu-operator/unset: no container takes", exempt);
  PlantObject("error pods pod gpu-operator/stray: it was bound without slicepack",
              Patched(exempt, R"({"metadata": {"name": "stray"}, "spec": {"nodeName": "n1"}})"));
}

void Doctor::PlantInRuntime() {
  PlantPatch("error nodes node n1: its runtime has no handler nvidia", "/api/v1/nodes/n1/status",
             R"({"status": {"runtimeHandlers": [{"name": "runc"}]}})");
  PlantDeletion("error runtime RuntimeClass nvidia: it does not exist", kRuntimeClass);
  PlantObject("error runtime RuntimeClass nvidia: its handler is runc, so pinned pods would start",
              ParseJson(R"({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass",
                            "metadata": {"name": "nvidia"}, "handler": "runc"})"));
  PlantObject("error runtime DaemonSet default/toolkit: ACCEPT_NVIDIA_VISIBLE", ParseJson(R"({
      "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "toolkit",
          "namespace": "default", "labels": {"app": "nvidia-container-toolkit-daemonset"}},
      "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}},
          "spec": {"containers": [{"name": "c", "image": "c", "env": [
              {"name": "NVIDIA_RUNTIME_SET_AS_DEFAULT", "value": "false"},
              {"name": "ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED", "value": "false"}]}]}}}})"));
  Plant("error runtime webhook.runtimeClass: it is empty", [&] {
    stack.Helm("upgrade", {"webhook.runtimeClass=", "kubeScheduler.image.tag=v1.27.4",
                           "settings.policy=tightest", "extraArgs={--scheduler-name=gpu}"});
  });
  EXPECT_THAT(last, HasSubstr("error scheduler image registry.k8s.io/kube-scheduler:v1.27.4"));
  EXPECT_THAT(last, HasSubstr("error settings ConfigMap slicepack-system/slicepack-settings"));
  EXPECT_THAT(last, HasSubstr("sent to the scheduler gpu, but its kube-scheduler is slicepack"));
}

TEST(DoctorsAdvice, FitsAFaultyCardAndGpusThatDraServes) {
  Stack stack;
  Json faulty = T4Node("faulty", 2);
  faulty["metadata"]["annotations"]["slicepack.io/inventory"] = R"({"version": 1, "gpus": [
      {"index": 0, "uuid": "GPU-a", "name": "Tesla T4"},
      {"index": 1, "uuid": "GPU-b", "name": "Tesla T4", "fault": "Xid 79"}]})";
  stack.CreateAll({faulty, NodeJson("dra", {{"nvidia.com/gpu.product", "Tesla-T4"}}, {})});
  EXPECT_THAT(stack.Command({"doctor"}).out,
              testing::AllOf(HasSubstr("GPU 1 (GPU-b) is unhealthy: Xid 79\n  fix: move its pods "
                                       "with slicepack drain faulty --gpu 1;"),
                             HasSubstr("node dra: the labels show GPUs")));

  const std::string slices = "/apis/resource.k8s.io/v1/resourceslices";
  if (GetIfAny(stack.api(), slices).is_null()) GTEST_SKIP() << "this Kubernetes has no DRA";
  stack.api().Create(slices, ParseJson(R"({"metadata": {"name": "dra-gpus"}, "spec": {
      "driver": "gpu.nvidia.com", "nodeName": "dra", "devices": [{"name": "gpu-0"}],
      "pool": {"name": "dra", "generation": 1, "resourceSliceCount": 1}}})"));
  EXPECT_THAT(stack.Command({"doctor"}).out, HasSubstr("node dra: DRA serves these GPUs"));
}

TEST_F(Doctor, IsQuietOnASoundInstallAndNamesEachPlantedFault) {
  last = Findings();
  for (const char* finding :
       {"error install Deployment slicepack-system/slicepack: none of its pods is ready",
        "error scheduler Lease kube-system/slicepack: no kube-scheduler holds it",
        "error webhook MutatingWebhookConfiguration slicepack: every GPU pod is refused",
        "warning nodes the cluster: no node advertises a GPU"}) {
    EXPECT_THAT(last, HasSubstr(finding));
  }
  stack.Start({T4Node("n1", 2)});
  stack.api().MergePatch(kDeployment + std::string("/status"),
                         {{"status", {{"replicas", 2}, {"readyReplicas", 2}}}});
  stack.Create(PodJson("p", {{"share", "0.5"}}));
  stack.AwaitBound("p");
  const std::string config = stack.cluster().folder().path() / "scheduler.yaml";
  const RunResult sound = stack.Command({"doctor", "--scheduler-config", config});
  ASSERT_EQ(sound.out, "no problems found\n");
  EXPECT_EQ(sound.exit_code, 0);
  EXPECT_EQ(stack.Pods().size(), 1) << "the dry run made a pod";
  last.clear();
  const RunResult limited = RunProgram(
      {BuiltProgram("slicepack"), "doctor", "--kubeconfig", stack.KubeconfigOf("slicepack")});
  EXPECT_THAT(limited.out, HasSubstr("warning [webhook] not checked"));
  EXPECT_EQ(limited.exit_code, 1);

  stack.Create(Patched(PodJson("untried", {}), R"({"spec": {"schedulerName": "gpu"}})"));
  PlantInNodesAndPods();
  PlantPatch("warning install DaemonSet slicepack-system/slicepack-agent: 1 of its 3 pods",
             "/apis/apps/v1/namespaces/slicepack-system/daemonsets/slicepack-agent/status",
             R"({"status": {"desiredNumberScheduled": 3, "numberReady": 1}})");
  PlantInRuntime();
  PlantDeletion("error rbac account slicepack-system/slicepack-agent: it may not get nodes",
                "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/slicepack-agent");
  PlantDeletion(
      "error rbac account slicepack-system/slicepack: it may not list configmaps",
      "/apis/rbac.authorization.k8s.io/v1/namespaces/slicepack-system/roles/slicepack-settings");
  PlantPatch("error webhook webhook pods.slicepack.io: its failurePolicy is Ignore", kWebhooks,
             R"({"webhooks": [{"name": "pods.slicepack.io", "failurePolicy": "Ignore"}]})");
  PlantDeletion("warning webhook MutatingWebhookConfiguration slicepack: it does not exist",
                kWebhooks);
  PlantDeletion("warning install namespace slicepack-system: it has no Deployment", kDeployment);

  stack.Helm("upgrade", {"mode=default-scheduler", "schedulerName=gpu"});
  PlantObject("error install pod kube-system/stock: it has no --config", ParseJson(R"({
      "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "stock", "namespace": "kube-system",
          "labels": {"component": "kube-scheduler"}},
      "spec": {"containers": [{"name": "kube-scheduler", "image": "s", "command": ["kube-scheduler"]}]}})"));
  EXPECT_TRUE(Eventually([&] {
    return testing::Value(Findings(), HasSubstr("pod default/untried: the scheduler gpu has not"));
  }));
}

}  // namespace
}  // namespace slicepack
