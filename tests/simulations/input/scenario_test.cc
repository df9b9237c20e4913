#include <filesystem>

#include "formats/settings/catalog.h"
#include "policies/fit/fit.h"
#include "tests/simulations/input_files.h"

namespace slicepack {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Node PoolNode(const std::string& keys) {
  const Inputs inputs = ReadTexts({.scenario = "{version: 1, nodes: [{name: n, " + keys + "}]}"});
  EXPECT_THAT(inputs.nodes.at(0).warnings, ElementsAre()) << keys;
  return inputs.nodes[0];
}

TEST(Scenario, APoolIsWhatDiscoveryMakesOfIt) {
  const Node plain = PoolNode("instanceType: g5.12xlarge");
  EXPECT_EQ(plain.gpus.at(3).model, "A10G");
  EXPECT_EQ(plain.allocatable.cpu_milli, 48'000);
  EXPECT_EQ(plain.pinning, Pinning::kAllowed);
  EXPECT_EQ(PoolNode("model: RTX-4090, gpuMemory: 24Gi").devices.at(0).usable_mib, 24576);
  EXPECT_EQ(
      PoolNode("model: t4, gpus: 2, sharing: time-slicing, clients: 3").pools.at(0).allocatable, 6);
  EXPECT_EQ(PoolNode("model: L4, sharing: MPS, clients: 4").pinning, Pinning::kMps);
  const Node gke = PoolNode("model: L4, plugin: gke, sharing: time-slicing, clients: 4");
  EXPECT_EQ(gke.pinning, Pinning::kGkePlugin);
  EXPECT_EQ(gke.devices.at(0).max_clients, 4);
  EXPECT_EQ(PoolNode("model: A100-40GB, plugin: gke, gpus: 2, mig: 2g.10gb").devices.size(), 6);
  EXPECT_EQ(PoolNode("model: A100-80GB, gpus: 3, mig: {3g.40gb: 1, 1g.10gb: 4}").devices.size(),
            15);
  EXPECT_TRUE(PoolNode("gpus: 0, cpu: 8").gpus.empty());
}

TEST(Scenario, EveryModelAndProfileOfTheCatalogIsUnderstood) {
  const Catalog catalog;
  for (const GpuModel& model : catalog.models()) {
    EXPECT_EQ(PoolNode("model: " + model.name).gpus.at(0).model, model.name);
    for (const MigProfile& profile : model.mig) {
      const Node node = PoolNode("gpus: 2, model: " + model.name + ", mig: " + profile.name);
      EXPECT_EQ(node.gpus.size(), 2);
      EXPECT_EQ(node.devices.size(), 2 * profile.max_per_gpu) << model.name << " " << profile.name;
    }
  }
}

TEST(Scenario, WorkloadsHaveRequestsAndTimes) {
  const Inputs inputs = ReadTexts({.scenario = R"(
version: 1
settings: {memoryReserve: 1Gi}
nodes: [{name: t4, count: 11, model: T4, price: 0.35}]
workloads:
  - {name: early, resources: {nvidia.com/gpu: 2}, arrives: 1m}
  - {name: web, namespace: shop, replicas: 2, share: 1/3, models: [T4, L4], cpu: 0.5,
     hostMemory: 1Gi, priority: -1, nodeSelector: {a: b}, arrives: 1h1m, interval: 30s, duration: 1d}
)"});
  EXPECT_EQ(inputs.nodes[0].devices.at(0).usable_mib, 14336);
  EXPECT_EQ(inputs.hourly_prices.at("t4-00"), 0.35);
  ASSERT_THAT(JobNames(inputs), ElementsAre("default/early-0", "shop/web-0", "shop/web-1"));
  EXPECT_EQ(inputs.input_pods[0].pod->gpu.plugin.at(0).units, 2);
  const InputPod& input_pod = inputs.input_pods[2];
  EXPECT_EQ(input_pod.workload, "shop/web");
  EXPECT_EQ(input_pod.pod->gpu,
            (GpuRequest{.count = 1, .share = 333, .models = {ModelName("T4"), ModelName("L4")}}));
  EXPECT_EQ(input_pod.pod->resources,
            (Resources{.cpu_milli = 500, .memory_bytes = 1 << 30, .pods = 1}));
  EXPECT_EQ(input_pod.pod->priority, -1);
  EXPECT_FALSE(input_pod.pod->node_selector.is_empty());
  EXPECT_EQ(input_pod.arrives_s, 3630);
  EXPECT_EQ(input_pod.runs_s, 86400);
}

TEST(Scenario, AddsToADump) {
  const Inputs inputs = ReadTexts(
      {.scenario = "{version: 1, nodes: [{name: n, model: L4}], workloads: [{name: w, count: 1}]}",
       .nodes = SampleDump()});
  EXPECT_EQ(inputs.nodes.size(), 3);
  EXPECT_EQ(inputs.input_pods.size(), 4);
}

TEST(Scenario, AnErrorNamesTheKeyAndItsLine) {
  const std::string pool = "version: 1\nnodes:\n- name: n\n  model: A30\n  ";
  const std::string workload = "version: 1\nworkloads:\n- name: a\n- name: w\n  ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"\n\n\nnovelty: 1\nversion: 2", "version 2 needs a newer slicepack"},
      {"\n\n\n\nkind: Pod\n---\nkind: Pod", "this is a Kubernetes object"},
      {"version: 1\nnodes:\n- name: n\n\n  model: A100",
       "the model \"A100\" is not in the catalog, so it needs gpuMemory; did you mean"},
      {pool + "memory: 1Gi", "unknown key \"memory\""},
      {pool + "hostMemory: 64", "hostMemory is \"64\"; write an amount with a unit"},
      {pool + "count: -1", "count is \"-1\""},
      {pool + "price: $3", "price is \"$3\""},
      {pool + "sharing: mps", "time-slicing or mps goes together with clients"},
      {pool + "mig: 1g.5gb", "A30 has no MIG profile \"1g.5gb\""},
      {pool + "mig: {2g.12gb: 2, 1g.6gb: 1}", "these slices do not fit"},
      {pool + "taints: [{key: a}]", "a taint needs a key and an effect"},
      {workload + "share: 25", "slicepack.io/share is \"25\""},
      {workload + "duration: 5", "duration is \"5\"; write a time with a unit"},
      {workload + "resources: {nvidia.com/gpu: 0.5}", "resources has \"nvidia.com/gpu\": \"0.5\""},
      {"version: 1\nworkloads:\n- name: w\n\n- name: w", "another workload"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(RefusalOf({.scenario = text}), HasSubstr("scenario: line 5: " + cause));
  }
}

TEST(Scenario, EachPodOfAShippedOneFitsSomeEmptyNode) {
  std::vector<std::string> paths = {""};
  for (const auto& file :
       std::filesystem::directory_iterator(SLICEPACK_SOURCE_DIR "/simulations/scenarios")) {
    paths.push_back(file.path());
  }
  ASSERT_GE(paths.size(), 5);
  for (const std::string& path : paths) {
    const Inputs inputs = ReadInputs({.scenario = path});
    EXPECT_THAT(inputs.warnings, ElementsAre()) << path;
    EXPECT_EQ(inputs.hourly_prices.size(), inputs.nodes.size()) << path;
    for (const InputPod& input_pod : inputs.input_pods) {
      const auto fits = [&](const Node& node) {
        return CheckGpuFit(node, Usage(node), *input_pod.pod).fits() &&
               CheckHostFit(node, Usage(node), *input_pod.pod).fits();
      };
      EXPECT_TRUE(std::ranges::any_of(inputs.nodes, fits)) << path << " " << input_pod.pod->name;
    }
  }
}

}  // namespace
}  // namespace slicepack
