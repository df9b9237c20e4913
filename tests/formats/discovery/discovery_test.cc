#include "formats/discovery/discovery.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "formats/kubernetes/resource_list.h"
#include "model/util/error.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

// Reads "key=value key=value". Keys are under nvidia.com/ unless they have a prefix of their own.
Labels Pairs(std::string_view text) {
  const Labels prefixes = {{"gke:", "cloud.google.com/gke-"},
                           {"karpenter:", "karpenter.k8s.aws/instance-gpu-"},
                           {"auto:", "eks.amazonaws.com/instance-gpu-"},
                           {"type", "node.kubernetes.io/instance-type"},
                           {"mode", "slicepack.io/mode"},
                           {"gke-no-", "gke-no-"}};
  Labels pairs;
  for (const std::string& pair : Split(text, " ")) {
    const std::string key = pair.substr(0, pair.find('='));
    std::string full = "nvidia.com/" + key;
    for (const auto& [brief, prefix] : prefixes) {
      if (key.starts_with(brief)) full = prefix + key.substr(brief.size());
    }
    pairs[full] = pair.substr(key.size() + 1);
  }
  return pairs;
}

// An amount is "capacity", or "allocatable/capacity".
NodeObject Object(std::string_view labels, std::string_view resources) {
  NodeObject object{.name = "n", .labels = Pairs(labels)};
  for (const auto& [name, text] : Pairs(resources)) {
    const std::vector<std::string> amounts = Split(text, "/");
    object.capacity.other[name] = std::stoll(amounts.back());
    if (amounts.front() != "0") object.allocatable.other[name] = std::stoll(amounts.front());
  }
  return object;
}

Node NodeOf(std::string_view labels, std::string_view resources, const Settings& settings = {}) {
  return Discover(Object(labels, resources), settings);
}

// "2 T4 15360; gpu 2x4 time-slicing": runs of like cards, then each pool's devices and replicas.
std::string Summary(const Node& node) {
  std::vector<std::string> parts;
  for (auto gpu = node.gpus.begin(); gpu != node.gpus.end();) {
    const auto end = std::find_if(gpu, node.gpus.end(),
                                  [&](const Gpu& other) { return other.model != gpu->model; });
    parts.push_back(
        fmt::format("{} {} {}", end - gpu, gpu->model.empty() ? "?" : gpu->model, gpu->memory_mib));
    gpu = end;
  }
  for (const Pool& pool : node.pools) {
    std::string part = fmt::format("{} {}x{}", pool.resource.substr(pool.resource.find('/') + 1),
                                   pool.devices.size(), pool.replicas);
    if (pool.sharing != Sharing::kNone) part += pool.sharing == Sharing::kMps ? " mps" : " sliced";
    if (pool.has_surplus()) part += fmt::format(" +{}", pool.allocatable - pool.units_of_devices());
    if (pool.max_units_per_container == 1) part += " one-each";
    parts.push_back(part);
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

void ExpectSound(const NodeObject& object, const Node& node) {
  for (const Pool& pool : node.pools) {
    const auto advertised = object.allocatable.other.find(pool.resource);
    EXPECT_LE(pool.allocatable,
              advertised == object.allocatable.other.end() ? 0 : advertised->second);
    EXPECT_FALSE(pool.has_surplus() && node.pinning == Pinning::kAllowed);
    EXPECT_TRUE(pool.has_surplus() || !pool.devices.empty());
    EXPECT_GE(pool.replicas, 1);
  }
  for (const auto& [resource, units] : object.allocatable.other) {
    if (!IsGpuResource(resource)) continue;
    ASSERT_GE(node.FindPool(resource), 0) << resource;
    EXPECT_EQ(node.pools[node.FindPool(resource)].allocatable,
              std::min<int64_t>(units, 1'000'000'000));
  }
  std::set<std::string> ids;
  std::vector<Milli> parts(node.gpus.size());
  for (const Device& device : node.devices) {
    EXPECT_TRUE(ids.insert(device.id).second) << device.id;
    EXPECT_LE(parts.at(device.gpu) += device.part_of_gpu, kWholeGpu);
    EXPECT_GE(device.max_clients, 1);
  }
  for (const auto& [name, amount] : node.allocatable.other) EXPECT_FALSE(IsGpuResource(name));
  EXPECT_FALSE(node.pinning == Pinning::kAllowed && node.devices.empty());
  EXPECT_FALSE(node.pinning == Pinning::kNotUnderstood && node.warnings.empty());
}

struct Case {
  std::string labels;
  std::string resources;
  std::string summary;
  Pinning pinning = Pinning::kAllowed;
  std::string warning;  // A part of one; empty if there must be none.
};

void Check(const std::vector<Case>& cases) {
  for (const Case& test : cases) {
    SCOPED_TRACE(test.labels + " | " + test.resources);
    const NodeObject object = Object(test.labels, test.resources);
    const Node node = Discover(object, {});
    EXPECT_EQ(Summary(node), test.summary);
    EXPECT_EQ(node.pinning, test.pinning);
    if (test.warning.empty()) {
      EXPECT_THAT(node.warnings, IsEmpty());
    } else {
      EXPECT_THAT(node.warnings, Contains(HasSubstr(test.warning)));
    }
    ExpectSound(object, node);
  }
}

using enum Pinning;

const std::string kT4 = "gpu.product=Tesla-T4 gpu.count=2 gpu.memory=15360 ";
const std::string kMixed = "gpu.product=NVIDIA-A100-SXM4-40GB mig.strategy=mixed ";
const std::string kGkeL4 = "gke:accelerator=nvidia-l4 ";
const std::string kGkeMps = "gke:gpu-sharing-strategy=mps gke:max-shared-clients-per-gpu=4";

TEST(Discovery, ReadsOperatorLabels) {
  Check({
      {kT4 + "gpu.replicas=1 mig.strategy=single", "gpu=2", "2 T4 15360; gpu 2x1"},
      {kT4 + "gpu.replicas=4", "gpu=8", "2 T4 15360; gpu 2x4 sliced"},
      {kT4 + "gpu.replicas=4", "gpu.shared=8", "2 T4 15360; gpu.shared 2x4 sliced"},
      {kT4 + "gpu.replicas=4", "gpu=0/2 gpu.shared=8", "2 T4 15360; gpu.shared 2x4 sliced"},
      {kT4 + "gpu.product=Tesla-T4-SHARED", "gpu=6", "2 T4 15360; gpu 2x3 sliced"},
      {kT4 + "gpu.replicas=4 gpu.sharing-strategy=mps", "gpu=8", "2 T4 15360; gpu 2x4 mps one-each",
       kMps},
      {kT4 + "gpu.replicas=4 mps.capable=true", "gpu=8", "2 T4 15360; gpu 2x4 mps one-each", kMps},
      {kT4 + "gpu.replicas=4", "gpu=1 gpu.shared=4", "2 T4 15360; gpu 1x1; gpu.shared 1x4 sliced",
       kNotUnderstood, "which GPUs are behind"},
      {"gpu.product=NVIDIA-GeForce-RTX-3090 gpu.count=1 gpu.memory=24576", "gpu=1",
       "1 RTX-3090 24576; gpu 1x1"},
      {"gpu.product=NVIDIA-H200-141C gpu.memory=144384", "gpu=1", "1 H200-141C 144384; gpu 1x1"},
      {"gpu.product=NVIDIA-A10-4Q", "gpu=1", "1 A10-4Q 0; gpu 1x1", kAllowed, "unknown memory"},
  });
}

TEST(Discovery, ReadsMig) {
  Check({
      {"gpu.product=NVIDIA-H100-80GB-HBM3-MIG-1g.20gb-SHARED gpu.count=32 gpu.replicas=4",
       "gpu=128", "8 H100-80GB 81559; gpu 32x4 sliced", kMig},
      {"gpu.product=NVIDIA-A30-MIG-1g.6gb gpu.count=8", "gpu=8", "2 A30 24576; gpu 8x1", kMig},
      {kMixed + "gpu.count=4 gpu.replicas=1", "gpu=3 mig-1g.5gb=7",
       "4 A100-40GB 40960; mig-1g.5gb 7x1; gpu 3x1", kMig},
      {kMixed + "gpu.count=2 gpu.replicas=1", "gpu=2", "2 A100-40GB 40960; gpu 2x1"},
      {kMixed + "gpu.count=8", "mig-1g.5gb=16 mig-2g.10gb=8 mig-3g.20gb=8",
       "8 A100-40GB 40960; mig-1g.5gb 16x1; mig-2g.10gb 8x1; mig-3g.20gb 8x1", kMig},
      {kMixed + "gpu.count=1", "mig-1g.5gb.me=1", "1 A100-40GB 40960; mig-1g.5gb.me 1x1", kMig},
      {kMixed + "gpu.count=1", "gpu=0/1 mig-1g.5gb=0/7 mig-3g.20gb=2",
       "1 A100-40GB 40960; mig-3g.20gb 2x1", kMig},
      {kMixed + "gpu.count=2", "gpu=2 mig-3g.20gb=2",
       "2 A100-40GB 40960; mig-3g.20gb 2x1; gpu 1x1 +1", kMig, "leaving out 1 GPU"},
      {kMixed + "gpu.count=2 gpu.replicas=0", "gpu=1 mig-3g.20gb=2",
       "2 A100-40GB 40960; mig-3g.20gb 2x1; gpu 0x1 +1", kMig, "every GPU is in MIG mode"},
      {kMixed + "gpu.count=1", "mig-4g.20gb=2", "2 A100-40GB 40960; mig-4g.20gb 2x1", kMig,
       "amount to 2"},
      {kT4, "gpu=2 mig-1g.6gb=4", "1 A30 24576; 2 T4 15360; mig-1g.6gb 4x1; gpu 2x1", kMig,
       "fit A30"},
      {"gpu.product=NVIDIA-X9-MIG-3g.48gb gpu.count=4 gpu.memory=47616", "gpu=4", "2 X9 0; gpu 4x1",
       kMig, "no MIG profile \"3g.48gb\" for X9"},
      {"", "mig-1g.5gb=7", "1 A100-40GB 40960; mig-1g.5gb 7x1", kMig, "fit A100-40GB or A800-40GB"},
  });
}

TEST(Discovery, SlicesHaveTheirOwnMemoryAndPartOfTheCard) {
  Node node = NodeOf(kMixed + "gpu.count=1 mig-3g.20gb.memory=20096",
                     "mig-1g.5gb.me=1 mig-3g.20gb=1", {.memory_reserve_mib = 512});
  EXPECT_NE(std::exchange(node.devices.at(0).fingerprint, 0),
            std::exchange(node.devices.at(1).fingerprint, 0));
  EXPECT_THAT(node.devices, ElementsAre(Device{"0:0", 0, 0, "1g.5gb+me", 142, 4864, 48},
                                        Device{"0:1", 0, 1, "3g.20gb", 428, 20096, 48}));
}

TEST(Discovery, ReadsGke) {
  const std::string time_sharing =
      "gke:gpu-sharing-strategy=time-sharing gke:max-shared-clients-per-gpu=";
  const std::string partitions = "gke:accelerator=nvidia-tesla-a100 gke:gpu-partition-size=";
  const std::string with_operator = kGkeL4 + "gke-no-default-nvidia-gpu-device-plugin=true ";
  Check({
      {kGkeL4, "gpu=2", "2 L4 23034; gpu 2x1", kGkePlugin},
      {"gke:accelerator=nvidia-tesla-k80 " + time_sharing + "48", "gpu=48",
       "1 K80 11441; gpu 1x48 sliced one-each", kGkePlugin},
      {kGkeL4 + kGkeMps, "gpu=4", "1 L4 23034; gpu 1x4 mps", kMps},
      {kGkeL4 + kGkeMps, "gpu=8", "2 L4 23034; gpu 2x4 mps one-each", kMps},
      {partitions + "3g.20gb", "gpu=8", "4 A100-40GB 40960; gpu 8x1", kMig},
      {partitions + "1g.5gb " + time_sharing + "3", "gpu=42",
       "2 A100-40GB 40960; gpu 14x3 sliced one-each", kMig},
      {partitions + "3g.20gb " + kGkeMps, "gpu=8", "1 A100-40GB 40960; gpu 2x4 mps one-each", kMig},
      {with_operator, "gpu=1", "1 L4 23034; gpu 1x1"},
      {with_operator + "gpu.product=NVIDIA-L4-SHARED gpu.count=1 gpu.replicas=4", "gpu=4",
       "1 L4 23034; gpu 1x4 sliced"},
      {kGkeL4 + time_sharing + "0", "gpu=4", "1 L4 23034; gpu 1x4 sliced", kNotUnderstood,
       "clients-per-gpu is \"0\""},
  });
}

TEST(Discovery, ReadsDistributedCloudNames) {
  const std::string slices = "mig-1g.10gb-NVIDIA_A100_80GB_PCIE";
  Check({
      {"", slices + "=7", "1 A100-80GB 81920; " + slices + " 7x1", kMig},
      {"", "gpu-pod-NVIDIA_L4=2", "2 L4 23034; gpu-pod-NVIDIA_L4 2x1"},
      {"", slices + "=7 gpu-pod-NVIDIA_A100_80GB_PCIE=1",
       "2 A100-80GB 81920; " + slices + " 7x1; gpu-pod-NVIDIA_A100_80GB_PCIE 1x1", kMig},
      {"", "gpu-pod-NVIDIA_X9=1", "1 X9 0; gpu-pod-NVIDIA_X9 1x1", kAllowed, "unknown memory"},
  });
  const Node node = NodeOf("", slices + "=14");
  EXPECT_EQ(node.pools.at(0).max_units_per_pod, 7);
  EXPECT_EQ(node.devices.at(0).profile, "1g.10gb");
}

TEST(Discovery, FallsBackOnKarpenterThenTheInstanceType) {
  Check({
      {"type=g5.12xlarge", "gpu=4", "4 A10G 23028; gpu 4x1"},
      {"type=standard_nc24ads_a100_v4", "gpu=1", "1 A100-80GB 81920; gpu 1x1"},
      {"type=Standard_NV12ads_A10_v5", "gpu=1", "1 A10 7676; gpu 1x1"},
      {"type=g5.12xlarge " + kT4, "gpu=2", "2 T4 15360; gpu 2x1"},
      {"karpenter:name=a100 karpenter:count=8 karpenter:memory=81920", "gpu=8",
       "8 A100-80GB 81920; gpu 8x1"},
      {"karpenter:name=a100 karpenter:count=8 karpenter:memory=327680", "gpu=8",
       "8 A100-40GB 40960; gpu 8x1"},
      {"karpenter:name=x9 karpenter:count=2 karpenter:memory=8192", "gpu=2", "2 x9 0; gpu 2x1",
       kAllowed, "unknown memory"},
      {"type=g4dn.xlarge", "gpu=10", "1 T4 15360; gpu 1x10 sliced", kAllowed, "is presumed"},
      {"type=p4d.24xlarge", "gpu=56", "8 A100-40GB 40960; gpu 8x7 sliced", kNotUnderstood,
       "time-slicing or MIG"},
      {"type=g4dn.12xlarge", "gpu=3", "4 T4 15360; gpu 3x1", kNotUnderstood, "gives 4 GPUs"},
  });
}

TEST(Discovery, KarpentersBlackwellNodesHaveAMemorySizeWithoutFeatureDiscovery) {
  Check({
      {"type=p6-b300.48xlarge karpenter:name=b300 karpenter:count=8 karpenter:memory=275040",
       "gpu=8", "8 B300 275040; gpu 8x1"},
      {"type=g7e.12xlarge karpenter:name=rtx-pro-server-6000 karpenter:count=2 "
       "karpenter:memory=98304",
       "gpu=2", "2 RTX-PRO-6000 97887; gpu 2x1"},
      {"type=g7.24xlarge karpenter:name=rtx-pro-4500 karpenter:count=4 karpenter:memory=32768",
       "gpu=4", "4 RTX-PRO-4500 32623; gpu 4x1"},
      {"type=g6f.2xlarge karpenter:name=l4 karpenter:count=0 karpenter:memory=5722", "gpu=1",
       "1 L4 5722; gpu 1x1"},
  });
}

TEST(Discovery, EksAutoModesLabelsAreReadAsKarpentersAre) {
  Check({
      {"auto:name=l4 auto:count=1 auto:memory=5722 auto:manufacturer=nvidia", "gpu=1",
       "1 L4 5722; gpu 1x1"},
      {"type=p9.48xlarge auto:name=a100 auto:count=8 auto:memory=81920", "gpu=8",
       "8 A100-80GB 81920; gpu 8x1"},
      {"auto:name=t4 auto:count=4", "gpu=3", "4 T4 15360; gpu 3x1", kNotUnderstood,
       "eks.amazonaws.com/instance-gpu-count gives 4 GPUs"},
      {"auto:manufacturer=amd auto:name=v520 auto:count=1", "", "", kNoDevices},
  });
}

TEST(Discovery, ThousandsOfTimeSlicesAreOneCard) {
  const std::string sliced = "gpu.product=Tesla-T4-SHARED gpu.sharing-strategy=time-slicing ";
  Check({
      {sliced + "gpu.count=1 gpu.replicas=16384", "gpu=16384", "1 T4 15360; gpu 1x16384 sliced"},
      {sliced + "gpu.count=8 gpu.replicas=81920", "gpu=655360", "8 T4 15360; gpu 8x81920 sliced"},
      {"type=g4dn.xlarge", "gpu=16384", "1 T4 15360; gpu 1x16384 sliced", kAllowed, "is presumed"},
  });
}

TEST(Discovery, ALimitOfUnitsIsSetOnlyByLabelsThatAgree) {
  Check({
      {kT4 + "gpu.replicas=1 gpu.sharing-strategy=mps", "gpu=2", "2 T4 15360; gpu 2x1 mps", kMps},
      {kGkeL4 + "type=g6.xlarge", "gpu=4", "1 L4 23034; gpu 1x4 sliced", kGkePlugin, "is presumed"},
      {kGkeL4 + "gke:gpu-sharing-strategy=new gke:max-shared-clients-per-gpu=4", "gpu=4",
       "1 L4 23034; gpu 1x4 sliced", kNotUnderstood, "unknown way of sharing"},
  });
}

TEST(Discovery, AnUnknownStateOfAnUpgradeStopsOnlyPinning) {
  const Node node = NodeOf(kT4 + "gpu-driver-upgrade-state=pondering", "gpu=2");
  EXPECT_EQ(node.maintenance, Maintenance::kNone);
  EXPECT_EQ(node.pinning, kNotUnderstood);
  EXPECT_THAT(node.warnings, ElementsAre(HasSubstr("\"pondering\", an unknown state")));
}

TEST(Discovery, GpusThatAreOfferedInAnotherWayAreSaidToBe) {
  EXPECT_THAT(NodeOf(kT4, "a100=2 hostdev=4").warnings,
              ElementsAre(HasSubstr("advertises nvidia.com/a100 but no nvidia.com/gpu")));
  NodeObject object = Object(kT4, "hostdev=4");
  EXPECT_THAT(Discover(object, {}).warnings, ElementsAre(HasSubstr("either DRA serves them")));
  object.capacity.other["aliyun.com/gpu-mem"] = 30;
  EXPECT_THAT(Discover(object, {}).warnings, ElementsAre(HasSubstr("aliyun.com/gpu-mem")));
  object.has_dra_gpus = true;
  EXPECT_THAT(Discover(object, {}).warnings, ElementsAre(HasSubstr("DRA serves these GPUs")));

  EXPECT_EQ(NodeOfDraGpus(ParseJson(R"({"spec": {"driver": "gpu.nvidia.com", "nodeName": "n"}})")),
            "n");
  EXPECT_EQ(NodeOfDraGpus(ParseJson(R"({"spec": {"driver": "dra.net", "nodeName": "n"}})")), "");
}

TEST(Discovery, AProfileThatTheCatalogLacksIsBlamedInsteadOfItsCard) {
  const Node suffixed = NodeOf(kMixed + "gpu.count=1", "mig-1g.5gb-me=7");
  EXPECT_THAT(suffixed.warnings, IsEmpty());
  EXPECT_EQ(suffixed.devices.at(0).profile, "1g.5gb-me");
  EXPECT_EQ(suffixed.devices.at(0).usable_mib, 4864);
  EXPECT_THAT(NodeOf(kMixed + "gpu.count=1", "mig-1g.6gb=7").warnings,
              ElementsAre(HasSubstr("the catalog has no MIG profile"),
                          HasSubstr("the MIG profile \"1g.6gb\" has unknown memory")));
}

TEST(Discovery, AProfileWithASuffixIsKnownFromAResourceOrALabel) {
  const std::string product = "gpu.product=NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition";
  for (const auto& [spelling, profile] : Labels{{"1g.24gb-me", "1g.24gb-me"},
                                                {"1g.24gb.gfx", "1g.24gb+gfx"},
                                                {"1g.24gb.me.all", "1g.24gb+me.all"}}) {
    for (const Node& node :
         {NodeOf(product + " gpu.count=1", fmt::format("mig-{}=1", spelling)),
          NodeOf(product + " gpu.count=1", fmt::format("mig-{}.shared=2", spelling)),
          NodeOf(fmt::format("{}-MIG-{} gpu.count=1", product, spelling), "gpu=1"),
          NodeOf("gke:accelerator=nvidia-rtx-pro-6000 gke:gpu-partition-size=" + spelling,
                 "gpu=4")}) {
      EXPECT_EQ(node.devices.at(0).profile, profile);
      EXPECT_EQ(node.devices.at(0).usable_mib, 23552) << profile;
      EXPECT_THAT(node.warnings, testing::Not(Contains(HasSubstr("the catalog has no"))));
    }
  }
}

TEST(Discovery, WarnsOfBareGpusButNotOfNodesWithoutAny) {
  Check({
      {"", "gpu=3", "3 ? 0; gpu 3x1", kAllowed, "unknown model and memory"},
      {"type=m5.large", "hostdev=4", "", kNoDevices},
      {"karpenter:manufacturer=amd karpenter:name=v520 karpenter:count=1", "", "", kNoDevices},
      {"gpu.present=true", "", "", kNoDevices, "advertises no"},
  });
}

TEST(Discovery, AbsurdNumbersGiveAWarning) {
  Check({
      {"", "gpu=1000000", "1 ? 0; gpu 1x1000000 sliced", kNotUnderstood, "too many to be cards"},
      {"", "gpu=5000000000", "1 ? 0; gpu 1x1000000 sliced +999000000", kNotUnderstood,
       "more than any node has"},
      {"", "gpu=500", "1 ? 0; gpu 1x500 sliced", kNotUnderstood, "too many to be cards"},
      {"", "mig-7g.40gb=9000", "mig-7g.40gb 0x1 +9000", kNotUnderstood, "more than 128 GPUs"},
      {kT4 + "gpu.count=1000000", "gpu=2", "2 T4 15360; gpu 2x1", kNotUnderstood, "\"1000000\""},
      {kT4 + "gpu.count=-2", "gpu=2", "2 T4 15360; gpu 2x1", kNotUnderstood, "gpu.count is \"-2\""},
      {kT4 + "gpu.memory=lots", "gpu=2", "2 T4 15360; gpu 2x1", kNotUnderstood, "gpu.memory is"},
      {kT4 + "gpu.replicas=0", "gpu=2", "2 T4 15360; gpu 2x1", kNotUnderstood, "gpu.replicas is"},
      {kT4 + "gpu.replicas=four", "gpu=8", "2 T4 15360; gpu 2x4 sliced", kNotUnderstood, "four"},
      {kT4 + "gpu.replicas=4", "gpu=7", "2 T4 15360; gpu 2x4 sliced", kNotUnderstood, "multiple"},
      {kT4, "gpu=5/2", "2 T4 15360; gpu 2x1 +3", kNotUnderstood, "above its capacity"},
  });
}

TEST(Discovery, ModeLabelOverridesThePlatformButNotDoubt) {
  const std::string pinned = "mode=pinned ";
  Check({
      {kT4 + "mode=plugin", "gpu=2", "2 T4 15360; gpu 2x1", kPluginMode},
      {kT4 + "mode=auto", "gpu=2", "2 T4 15360; gpu 2x1", kNotUnderstood, "not pinned or plugin"},
      {pinned + kGkeL4, "gpu=1", "1 L4 23034; gpu 1x1"},
      {pinned + kGkeL4 + kGkeMps, "gpu=4", "1 L4 23034; gpu 1x4 mps"},
      {pinned + kT4, "gpu=1/2", "2 T4 15360; gpu 2x1", kUnnamedBadCard, "no GPU pod is placed"},
      {pinned + kT4, "gpu=3", "2 T4 15360; 1 ? 0; gpu 3x1", kNotUnderstood, "no GPU pod is placed"},
      {pinned + kMixed, "mig-7g.40gb=1", "1 A100-40GB 40960; mig-7g.40gb 1x1", kMig, "no GPU pod"},
  });
  EXPECT_FALSE(NodeOf(pinned + kT4, "gpu=2").takes_plugin_pods);
  EXPECT_TRUE(NodeOf(kT4 + "mode=auto", "gpu=2").takes_plugin_pods);
}

TEST(Discovery, BottlerocketIsPinnableOnlyByLabel) {
  NodeObject object = Object(kT4, "gpu=2");
  object.os_image = "Bottlerocket OS 1.39.1 (aws-k8s-1.32-nvidia)";
  EXPECT_EQ(Discover(object, {}).pinning, kBottlerocket);
  object.labels["slicepack.io/mode"] = "pinned";
  EXPECT_EQ(Discover(object, {}).pinning, kAllowed);
}

TEST(Discovery, ReadsHamisJsonAndSurvivesAGarbledOne) {
  NodeObject object = Object(kT4 + "gpu.replicas=1", "gpu=20");
  std::string& inventory = object.annotations["hami.io/node-nvidia-register"];
  inventory = R"([{"id":"GPU-a","count":10,"devmem":15360,"type":"NVIDIA-Tesla T4","health":true},
                  {"id":"GPU-b","count":10,"devmem":23028,"type":"NVIDIA A10"}])";
  Node node = Discover(object, {});
  EXPECT_EQ(Summary(node), "1 T4 15360; 1 A10 23028; gpu 2x10");
  EXPECT_EQ(node.FindDevice("GPU-b"), 1);
  EXPECT_FALSE(node.gpus.at(1).healthy);
  EXPECT_EQ(node.pinning, kNotUnderstood);

  inventory = "[1,";
  node = Discover(object, {});
  EXPECT_THAT(node.warnings, Contains(HasSubstr("cannot read the annotation")));
  EXPECT_EQ(node.pools.at(0).allocatable, 20);
  EXPECT_EQ(node.pinning, kNotUnderstood);
}

TEST(Discovery, CordonsTheNamedGpus) {
  NodeObject object = Object(kT4, "gpu=2");
  object.annotations["slicepack.io/cordon"] = " 1, 7";
  const Node node = Discover(object, {});
  EXPECT_FALSE(node.gpus.at(0).cordoned);
  EXPECT_TRUE(node.gpus.at(1).cordoned);
  EXPECT_THAT(node.warnings, ElementsAre(HasSubstr("\"7\"")));
  EXPECT_EQ(node.pinning, kAllowed);
}

TEST(Discovery, GpusAreUnhealthyOnlyIfNothingIsAllocatable) {
  EXPECT_EQ(std::ranges::count(NodeOf(kT4, "gpu=0/2").gpus, false, &Gpu::healthy), 2);
  EXPECT_EQ(std::ranges::count(NodeOf(kT4, "gpu=1/2").gpus, true, &Gpu::healthy), 2);
}

TEST(Discovery, AReserveThatTakesTheWholeCardIsWarnedOf) {
  const Resources one_gpu{.other = {{"nvidia.com/gpu", 1}}};
  const NodeObject object{.labels = {{"node.kubernetes.io/instance-type", "g4dn.xlarge"}},
                          .capacity = one_gpu,
                          .allocatable = one_gpu};
  EXPECT_THAT(Discover(object, {.memory_reserve_mib = 20480}).warnings,
              testing::ElementsAre(testing::HasSubstr("memoryReserve")));
}

TEST(Discovery, SettingsGiveTheReserveTheClientCapAndModels) {
  const Settings settings = ParseSettings(
      "{maxClientsPerGpu: 6, memoryReserve: 512Mi, catalog: {models: [{name: X9, memory: 1Mi}]}}");
  const auto device = [&](const std::string& labels, std::string_view resources) {
    return NodeOf(labels, resources, settings).devices.at(0);
  };
  EXPECT_EQ(device(kT4, "gpu=2").usable_mib, 14848);
  EXPECT_EQ(device(kT4, "gpu=2").max_clients, 6);
  EXPECT_EQ(device(kT4 + "gpu.replicas=10", "gpu=20").max_clients, 10);
  EXPECT_EQ(device("gpu.product=NVIDIA-X9", "gpu=1").usable_mib, 1);
  EXPECT_EQ(device("", "gpu=1").usable_mib, 0);
}

TEST(Discovery, NamesHoldProductAndModelButNoSuffix) {
  const auto name = [](std::string_view labels) { return NodeOf(labels, "gpu=7").gpus.at(0).name; };
  EXPECT_EQ(name("gpu.product=NVIDIA-H100-NVL-MIG-1g.12gb-SHARED gpu.replicas=7"),
            ModelName("nvidia h100 nvl 94gb"));
  EXPECT_EQ(name("gke:accelerator=nvidia-tesla-a100"), ModelName("nvidia tesla a100 40gb"));
  EXPECT_EQ(name("type=g4dn.xlarge"), ModelName("tesla t4"));
}

TEST(Discovery, RandomLabelsNeverInventCapacity) {
  const auto keys = Split(
      "gpu.count gpu.memory gpu.replicas gpu.product gpu.sharing-strategy mig-1g.5gb.count "
      "mig-1g.5gb.replicas gke:accelerator gke:gpu-partition-size gke:gpu-sharing-strategy "
      "gke:max-shared-clients-per-gpu karpenter:name karpenter:count karpenter:memory type mode",
      " ");
  const auto values = Split(
      "0 1 2 4 7 128 -1 99999999999999999999 - mps 1g.5gb 99g a100 p4d.24xlarge pinned Tesla-T4 "
      "A100-SXM4-40GB A100-SXM4-40GB-MIG-1g.5gb-SHARED -MIG-INVALID",
      " ");
  const auto resources =
      Split("gpu gpu.shared mig-1g.5gb mig-1g.5gb.shared mig-3g.20gb mig- gpu-pod-L4", " ");
  const auto amounts = Split("1 2 7 0/4 3/8 9/2 56 129 16000 1125899906842624", " ");
  std::mt19937 random(1);
  const auto draw = [&](const auto& names, const auto& choices, size_t most) {
    std::string text;
    for (size_t left = random() % (most + 1); left > 0; --left) {
      text += names[random() % names.size()] + "=";
      text += choices[random() % choices.size()] + " ";
    }
    return text;
  };
  for (int i = 0; i < 3000 && !HasFailure(); ++i) {
    const std::string labels = draw(keys, values, 6);
    const std::string offered = draw(resources, amounts, 3);
    SCOPED_TRACE(labels + "| " + offered);
    const NodeObject object = Object(labels, offered);
    ExpectSound(object, Discover(object, {}));
  }
}

TEST(NodeObject, KeepsWhatDiscoveryNeedsAndIgnoresHeartbeats) {
  Json json = ParseJson(R"({"kind": "Node",
    "metadata": {"name": "n", "labels": {"a": "b"}, "annotations": {"slicepack.io/cordon": "0"}},
    "spec": {"unschedulable": true, "taints": [{"key": "k", "value": "v", "effect": "NoExecute"}]},
    "status": {"capacity": {"cpu": "2", "nvidia.com/gpu": "1"}, "nodeInfo": {"osImage": "OS"}}})");
  const NodeObject object = ReadNodeObject(json);
  EXPECT_EQ(object.os_image, "OS");
  const Node node = Discover(object, {});
  EXPECT_EQ(node.name, "n");
  EXPECT_EQ(node.labels, (Labels{{"a", "b"}}));
  EXPECT_THAT(node.taints, ElementsAre(Taint{"k", "v", TaintEffect::kNoExecute}));
  EXPECT_TRUE(node.cordoned);
  EXPECT_EQ(node.allocatable, Resources{.cpu_milli = 2000});
  EXPECT_TRUE(node.gpus.at(0).cordoned);

  json["metadata"]["resourceVersion"] = "2";
  json["metadata"]["annotations"]["example.com/heartbeat"] = "now";
  EXPECT_EQ(ReadNodeObject(json), object);
}

TEST(NodeObject, ABadQuantityIsAWarning) {
  const Json json =
      ParseJson(R"({"metadata": {"name": "n"}, "status": {"capacity": {"nvidia.com/gpu": -1}}})");
  const Node node = Discover(ReadNodeObject(json), {});
  EXPECT_THAT(node.warnings, ElementsAre(HasSubstr("nvidia.com/gpu is \"-1\"")));
  EXPECT_EQ(node.pinning, kNotUnderstood);
}

TEST(NodeObject, RefusesWhatIsNoNode) {
  const Labels cases = {{"{}", "no metadata.name"},
                        {"[]", "must be an object"},
                        {R"({"kind": "Pod", "metadata": {"name": "n"}})", "expected a Node"},
                        {R"({"metadata": {"name": "n", "labels": []}})", "node \"n\": labels"}};
  for (const auto& test : cases) {
    EXPECT_THAT([&] { ReadNodeObject(ParseJson(test.first)); },
                ThrowsMessage<Error>(HasSubstr(test.second)));
  }
}

TEST(Discovery, CardsThatWereCountedDoNotMultiplyWhenTheLabelsGo) {
  const int counted =
      NodeOf("gpu.product=Tesla-T4 gpu.count=1 gpu.replicas=4", "gpu=4").counted_gpus;
  const Node bare = Discover(Object("", "gpu=4"), {}, counted);
  EXPECT_EQ(bare.gpus.size(), 1);
  EXPECT_EQ(bare.pinning, Pinning::kNotUnderstood);
  EXPECT_THAT(bare.warnings, Contains(HasSubstr("that counted 1 GPU have gone")));
  EXPECT_EQ(Discover(Object("", ""), {}, bare.counted_gpus).counted_gpus, 1);

  EXPECT_EQ(Discover(Object("", "gpu.shared=16"), {}, 4).gpus.size(), 4);
  EXPECT_EQ(Discover(Object("", "gpu=3"), {}, 4).pinning, Pinning::kAllowed);
  EXPECT_EQ(Discover(Object("gpu.count=4", "gpu=4"), {}, 1).counted_gpus, 4);
  EXPECT_EQ(NodeOf("", "gpu=4").counted_gpus, 0) << "units alone are no count";
}

}  // namespace
}  // namespace slicepack
