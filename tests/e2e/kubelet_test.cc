// From one annotation to a process's environment, through a real kubelet and containerd. There is
// no GPU, so the test ends at the variable that NVIDIA's runtime reads.
#include <fmt/core.h>

#include <cstdlib>

#include "model/text.h"
#include "tests/e2e/stack.h"

namespace slicepack {
namespace {

constexpr int kSandboxUnavailable = 77;

Json PrintingPod(const std::string& name, const Labels& asks,
                 const std::vector<std::string>& containers) {
  Json pod = Patched(PodJson(name, asks), R"({"spec": {
      "schedulerName": null, "containers": [], "hostNetwork": true, "restartPolicy": "Never"}})");
  for (const std::string& container : containers) {
    pod["spec"]["containers"].push_back(
        {{"name", container},
         {"image", "example.test/cuda:1"},
         {"command",
          {"sh", "-c", "echo $NVIDIA_VISIBLE_DEVICES $SLICEPACK_SHARE $SLICEPACK_MEMORY_MIB"}}});
  }
  return pod;
}

std::string PrintedBy(const Json& pod, const std::string& container) {
  const std::string file = fmt::format("/var/log/pods/default_{}_{}/{}/0.log", NameOf(pod),
                                       StringAt(pod["metadata"], "uid"), container);
  if (!Eventually(
          [&] { return std::filesystem::exists(file) && FileText(file).ends_with('\n'); })) {
    return "nothing";
  }
  const std::string line = FileText(file);  // TIME stdout F TEXT
  return std::string(Trim(line.substr(line.find(" F ") + 3)));
}

std::string DevicesInLedger(const Json& node, const std::string& pod) {
  std::string ids;
  for (const Json& gpu : node["gpus"]) {
    if (std::count(gpu["pods"].begin(), gpu["pods"].end(), "default/" + pod) == 0) continue;
    ids += (ids.empty() ? "" : ",") + StringAt(gpu, "id");
  }
  return ids;
}

void CheckContainersSeeTheirGrants() {
  Stack stack({.webhook = true});
  stack.Start({T4Node("n", 4)});

  // A kubelet admits a batch by creation time, which here is the reverse of the order of binding.
  const Json older = stack.Create(Patched(PrintingPod("older", {{"share", "0.6"}}, {"main"}),
                                          R"({"spec": {"schedulingGates": [{"name": "test"}]}})"));
  std::this_thread::sleep_for(std::chrono::seconds(1));  // The resolution of creation times.
  const Json newer =
      stack.Create(PrintingPod("newer", {{"share", "0.6"}}, {"istio-proxy", "main", "logger"}));
  stack.AwaitBound("newer");
  stack.api().MergePatch("/api/v1/namespaces/default/pods/older",
                         ParseJson(R"({"spec": {"schedulingGates": null}})"));
  const Json pair = stack.Create(PrintingPod("pair", {{"count", "2"}}, {"main"}));
  const Json unasked =
      stack.Create(Patched(PrintingPod("unasked", {}, {"main"}), R"({"spec": {"nodeName": "n"}})"));
  stack.AwaitBound("older");
  stack.AwaitBound("pair");
  const Json ledger = stack.Ledger("n");
  ASSERT_NE(DevicesInLedger(ledger, "older"), DevicesInLedger(ledger, "newer"));

  stack.cluster().Start("node",
                        {SLICEPACK_SOURCE_DIR "/hack/node", "n", stack.cluster().kubeconfig()});
  ASSERT_EQ(PrintedBy(unasked, "main"), "all") << "the image's own value";
  EXPECT_EQ(PrintedBy(older, "main"), DevicesInLedger(ledger, "older") + " 0.6 9216");
  EXPECT_EQ(PrintedBy(newer, "main"), DevicesInLedger(ledger, "newer") + " 0.6 9216");
  EXPECT_EQ(PrintedBy(pair, "main"), DevicesInLedger(ledger, "pair") + " 1 15360");
  EXPECT_EQ(PrintedBy(newer, "istio-proxy"), "void");
  EXPECT_EQ(PrintedBy(newer, "logger"), "void");
}

// The whole cluster must share the kubelet's network, so the test runs itself again in the sandbox.
TEST(Kubelet, EachContainerSeesExactlyItsOwnDevices) {
  if (std::getenv("SLICEPACK_SANDBOX") != nullptr) return CheckContainersSeeTheirGrants();
  const RunResult run = RunProgram(
      {SLICEPACK_SOURCE_DIR "/hack/sandbox", std::filesystem::read_symlink("/proc/self/exe"),
       "--gtest_filter=Kubelet.EachContainerSeesExactlyItsOwnDevices"},
      {.timeout = std::chrono::seconds(280)});
  if (run.exit_code == kSandboxUnavailable) GTEST_SKIP() << run.err;
  EXPECT_EQ(run.exit_code, 0) << run.out << run.err;
  EXPECT_THAT(run.out, testing::HasSubstr("1 test."));
}

}  // namespace
}  // namespace slicepack
