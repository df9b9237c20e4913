// The chart as an operator uses it. No kubelet runs its pods.
#include "tests/e2e/stack.h"

namespace slicepack {
namespace {

using testing::HasSubstr;

void CheckPodIsRestricted(Stack& stack) {
  stack.Create(ParseJson(R"({"apiVersion": "v1", "kind": "Namespace", "metadata": {
      "name": "strict", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}})"));
  stack.Create(Patched(stack.ChartPod(), R"({"apiVersion": "v1", "kind": "Pod",
      "metadata": {"name": "slicepack", "namespace": "strict"}})"));
}

void CheckRights(Stack& stack) {
  const std::string account = "--kubeconfig=" + stack.KubeconfigOf("slicepack");
  for (const Argv& request : std::vector<Argv>{{"get", "secrets"},
                                               {"create", "pods"},
                                               {"patch", "pods"},
                                               {"patch", "nodes"},
                                               {"update", "configmaps"}}) {
    EXPECT_EQ(
        stack.cluster()
            .Kubectl({account, "auth", "can-i", request[0], request[1], "-n=slicepack-system"})
            .out,
        "no\n");
  }
}

void CheckAgentIsConfined(Stack& stack) {
  stack.CreateAll({T4Node("own", 1), T4Node("other", 1)});
  stack.Create(Patched(PodJson("agent", {}), R"({"metadata": {"namespace": "slicepack-system"},
      "spec": {"nodeName": "own", "serviceAccountName": "slicepack-agent"}})"));
  const std::string agent = stack.KubeconfigOf("slicepack-agent", ParseJson(R"(
      {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "agent"}})"));
  const auto patch = [&](const std::string& node, const std::string& change) {
    return stack.cluster()
        .Kubectl({"--kubeconfig=" + agent, "patch", "node", node, "--type=merge", "-p", change})
        .err;
  };
  const std::string inventory =
      R"({"metadata": {"annotations": {"slicepack.io/inventory": "{}"}}})";
  // A new policy takes effect within a second or so.
  EXPECT_TRUE(Eventually([&] {
    return patch("other", inventory).find("only the node that it runs on") != std::string::npos;
  }));
  EXPECT_EQ(patch("own", inventory), "");
  for (const char* change :
       {R"({"metadata": {"annotations": {"slicepack.io/cordon": "0"}}})",
        R"({"metadata": {"labels": {"slicepack.io/mode": "pinned"}}})",
        R"({"metadata": {"finalizers": ["a.test/b"]}})", R"({"spec": {"unschedulable": true}})",
        R"({"metadata": {"ownerReferences": [
            {"apiVersion": "v1", "kind": "Node", "name": "gone", "uid": "1"}]}})"}) {
    EXPECT_THAT(patch("own", change), HasSubstr("only the annotation")) << change;
  }
}

TEST(Chart, InstallsUpgradesAndUninstalls) {
  Stack stack({.webhook = true, .values = {"agent.enabled=true", "webhook.delivery=plugin"}});
  CheckPodIsRestricted(stack);
  CheckRights(stack);
  CheckAgentIsConfined(stack);

  stack.Create(NodeJson("gke",
                        {{"cloud.google.com/gke-accelerator", "nvidia-l4"},
                         {"cloud.google.com/gke-gpu-sharing-strategy", "time-sharing"},
                         {"cloud.google.com/gke-max-shared-clients-per-gpu", "8"}},
                        {{"nvidia.com/gpu", "8"}}));
  stack.Start({});
  // The running slicepack keeps the certificate of the install, so the API server must too.
  stack.Helm("upgrade", {"settings.quotaReferenceMemory=24Gi"});
  const Json pod = Patched(PodJson("p", {{"memory", "6Gi"}, {"models", "L4"}}),
                           R"({"spec": {"schedulerName": null}})");
  EXPECT_TRUE(Eventually([&] {
    Json admitted = stack.api().Create("/api/v1/namespaces/default/pods?dryRun=All", pod);
    return admitted["spec"]["containers"][0]["resources"]["limits"] ==
           Json({{"nvidia.com/gpu", "1"}, {"slicepack.io/milli-gpu", "250"}});
  }));
  stack.Create(pod);
  EXPECT_EQ(NodeOf(stack.AwaitBound("p")), "gke");
  EXPECT_EQ(stack.Ledger("gke")["gpus"][0]["usedMemoryMiB"], 6144);

  EXPECT_THAT([&] { stack.Helm("upgrade", {"webhook.delivry=plugin"}); },
              testing::ThrowsMessage<Error>(HasSubstr("delivry")));
  EXPECT_EQ(stack.cluster().Helm({"uninstall", "slicepack"}).exit_code, 0);
  EXPECT_EQ(stack.cluster().Kubectl({"get", "mutatingwebhookconfigurations", "-o=name"}).out, "");
}

// With the cluster's own pairs, which are for 127.0.0.1 and for a client.
void CheckMutualTls(Stack& stack) {
  ControlPlane& cluster = stack.cluster();
  const std::filesystem::path pairs = std::filesystem::path(cluster.ca_file()).parent_path();
  stack.Create(T4Node("n", 1));
  stack.LaunchSlicepack({"--tls-cert", pairs / "server.crt", "--tls-key", pairs / "server.key",
                         "--client-ca", cluster.ca_file()});
  const std::string config = cluster.folder().path() / "tls.yaml";
  ASSERT_EQ(
      RunProgram({BuiltProgram("slicepack"), "scheduler-config", "--file", config, "--url",
                  "https://127.0.0.1:" + std::to_string(stack.port()), "--kubeconfig",
                  stack.KubeconfigOf("slicepack"), "--tls-ca", cluster.ca_file(), "--tls-cert",
                  cluster.client_certificate_file(), "--tls-key", cluster.client_key_file()})
          .err,
      "");
  cluster.StartScheduler(config);
  ASSERT_TRUE(
      Eventually([&] { return cluster.Log("slicepack").find("settings: ") != std::string::npos; }));
  stack.Create(PodJson("p", {{"share", "0.5"}}));
  EXPECT_EQ(AnnotationOf(stack.AwaitBound("p"), "devices"), "0");
  EXPECT_EQ(stack.Call("/healthz").status, 0);
}

TEST(Chart, MutualTlsTheExamplesAndThePlainManifestsWork) {
  Stack stack({.webhook = true});
  CheckMutualTls(stack);
  const RunResult examples = stack.cluster().Kubectl(
      {"create", "--filename=" SLICEPACK_SOURCE_DIR "/deploy/examples", "--warnings-as-errors"});
  EXPECT_EQ(examples.exit_code, 0) << examples.err;

  ASSERT_EQ(stack.cluster().Helm({"uninstall", "slicepack"}).exit_code, 0);
  const RunResult applied =
      stack.cluster().Kubectl({"apply", "--filename=" SLICEPACK_SOURCE_DIR "/deploy/manifests"});
  EXPECT_THAT(applied.out, HasSubstr("deployment.apps/slicepack created"));
  // Only cert-manager's kinds are unknown here.
  EXPECT_THAT(applied.err, testing::Not(HasSubstr("Error from server")));
  EXPECT_THAT(applied.out, HasSubstr("mutatingwebhookconfiguration"));
}

}  // namespace
}  // namespace slicepack
