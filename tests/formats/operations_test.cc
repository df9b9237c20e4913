// The GPU Operator's labels, and the settings for evictions and scale-up.
#include <gmock/gmock.h>

#include "formats/discovery/discovery.h"
#include "formats/settings/settings.h"
#include "model/util/error.h"

namespace slicepack {
namespace {

TEST(Maintenance, OnlyWorkOnThisNodeCounts) {
  using enum Maintenance;
  constexpr const char* kUpgrade = "nvidia.com/gpu-driver-upgrade-state";
  constexpr const char* kPlugin = "nvidia.com/gpu.deploy.device-plugin";
  constexpr const char* kLayout = "nvidia.com/mig.config.state";
  for (const auto& [key, value, expected] :
       std::vector<std::tuple<const char*, const char*, Maintenance>>{
           {kUpgrade, "", kNone},
           {kUpgrade, "upgrade-required", kNone},
           {kUpgrade, "wait-for-jobs-required", kDriverUpgrade},
           {kUpgrade, "pod-deletion-required", kDriverRemoval},
           {kUpgrade, "pod-restart-required", kDriverRemoval},
           {kUpgrade, "validation-required", kDriverUpgrade},
           {kUpgrade, "upgrade-failed", kDriverUpgrade},
           {kUpgrade, "upgrade-done", kNone},
           {kPlugin, "false", kNone},
           {kPlugin, "paused-for-driver-upgrade", kDriverRemoval},
           {kPlugin, "custom_paused-for-driver-upgrade", kDriverRemoval},
           {kPlugin, "paused-for-mig-change", kMigChange},
           {kLayout, "pending", kMigChange},
           {kLayout, "rebooting", kMigChange},
           {kLayout, "success", kNone},
           {kLayout, "failed", kNone}}) {
    EXPECT_EQ(MaintenanceOf({{key, value}}), expected) << key << "=" << value;
  }
}

TEST(ScaleUpSettings, ANodeTypeIsDiscoveredLikeANode) {
  const Settings settings = ParseSettings(R"(
memoryReserve: 360Mi
scaleUp:
  maxPlaceholders: 5
  nodeTypes:
    - {model: t4, gpus: 4, allocatable: {cpu: 7.5, memory: 28Gi}, labels: {spot: true},
       taints: [{key: sku, value: gpu, effect: NoSchedule}]})");
  EXPECT_EQ(settings.scale_up.max_placeholders, 5);
  const Node node = NodeOfType(settings.scale_up.node_types.at(0), settings);
  EXPECT_EQ(node.pinning, Pinning::kAllowed);
  EXPECT_EQ(node.devices.at(3).usable_mib, 15000);
  EXPECT_EQ(node.allocatable.cpu_milli, 7500);
  EXPECT_EQ(node.labels, (Labels{{"spot", "true"}}));
  EXPECT_EQ(node.taints.size(), 1);
  EXPECT_FALSE(ParseSettings("scaleUp: {nodeTypes: []}").scale_up.is_on());
}

TEST(ScaleUpSettings, EachMistakeIsNamed) {
  const std::string sound = "model: T4, gpus: 1, allocatable: {cpu: 4, memory: 8Gi}";
  const auto types = [](const std::string& rows) { return "scaleUp: {nodeTypes: [" + rows + "]}"; };
  for (const auto& [yaml, words] : std::vector<std::pair<std::string, std::string>>{
           {"scaleUp: true", "scaleUp: expected a mapping"},
           {"scaleUp: {maxPlaceholders: 3}", "nodeTypes is missing"},
           {"scaleUp: {maxPlaceholders: -1}", "maxPlaceholders must be from 0"},
           {types("{model: T5, gpus: 1, allocatable: {cpu: 4, memory: 8Gi}}"), "type 1: model is"},
           {types("{model: T4, gpus: 1, allocatable: {cpu: 4, memory: 28}}"), "with a unit"},
           {types("{model: T4, allocatable: {cpu: 4, memory: 8Gi}}"), "gpus is missing"},
           {types("{" + sound + ", label: {}}"), "unknown key"},
           {types("{" + sound + ", taints: [{key: a}]}"), "a key and an effect"},
           {types("{" + sound + "}, {" + sound + "}"), "each needs labels"},
           {"evictions: {lostGPU: true}", "evictions: unknown key"},
           {"evictions: {lostGpu: yes}", "true or false"}}) {
    EXPECT_THAT([text = yaml] { ParseSettings(text); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(words)));
  }
}

}  // namespace
}  // namespace slicepack
