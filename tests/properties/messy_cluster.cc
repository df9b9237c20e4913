#include "tests/properties/messy_cluster.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "formats/discovery/inventory.h"
#include "formats/kubernetes/allocation.h"

namespace slicepack {
namespace {

constexpr const char* kSliceResource = "nvidia.com/mig-3g.20gb";

std::string SliceUuid(const Machine& machine, int card, int slice) {
  return fmt::format("MIG-{}-{}-{}", machine.name, card, slice);
}

std::string RandomInventory(const Machine& machine, Seeded& random) {
  Inventory inventory;
  for (int index = 0; index < machine.cards; ++index) {
    Inventory::Card& card = inventory.cards.emplace_back(
        Inventory::Card{.index = index, .uuid = machine.Uuid(index), .name = "A100-SXM4-40GB"});
    card.memory_mib = 40960;
    card.reserved_mib = random.Pick<Mib>({0, 520});
    if (random.OneIn(12)) card.fault = random.Pick<std::string>({"lost", "Xid 79"});
    card.mig = machine.is_sliced;
    for (int slice = 0; card.mig && slice < 2; ++slice) {
      card.slices.push_back({SliceUuid(machine, index, slice), "3g.20gb", 20096});
    }
    if (index % 2 == 1) inventory.links.push_back({.a = index - 1, .b = index, .nvlinks = 12});
  }
  const std::string text = WriteInventory(inventory);
  return random.OneIn(6) ? text.substr(0, text.size() / 2) : text;
}

Json FeatureLabels(const Machine& machine, int replicas, Seeded& random) {
  Json labels = {{"nvidia.com/gpu.product", "NVIDIA-A100-SXM4-40GB"},
                 {"nvidia.com/gpu.count", std::to_string(machine.cards)},
                 {"nvidia.com/gpu.memory", "40960"}};
  if (machine.is_sliced) {
    labels["nvidia.com/mig.strategy"] = "mixed";
    labels["nvidia.com/mig-3g.20gb.count"] = std::to_string(2 * machine.cards);
  } else if (replicas > 1) {
    labels["nvidia.com/gpu.replicas"] = std::to_string(replicas);
    labels["nvidia.com/gpu.sharing-strategy"] = random.OneIn(5) ? "mps" : "time-slicing";
  }
  return labels;
}

void AddRequest(Json& pod, Seeded& random) {
  Json& asks = pod["metadata"]["annotations"];
  Json& limits = pod["spec"]["containers"][0]["resources"]["limits"];
  const int kind = random.Between(0, 11);
  if (kind <= 5) {
    asks["slicepack.io/share"] = random.Pick<std::string>({"0.1", "0.25", "0.5", "0.9", "1"});
  }
  if (kind >= 5 && kind <= 7)
    asks["slicepack.io/memory"] = random.Pick<std::string>({"4Gi", "30Gi"});
  if (kind == 7) asks["slicepack.io/mig"] = random.Pick<std::string>({"any", "3g.20gb"});
  if (kind == 4 || (kind >= 8 && kind <= 10)) {
    limits[random.Pick<std::string>({"nvidia.com/gpu", "nvidia.com/gpu", "nvidia.com/gpu.shared",
                                     kSliceResource})] = kind == 10 ? "2" : "1";
  } else if (kind != 11 && random.OneIn(5)) {
    asks["slicepack.io/count"] = "2";
  }
  if (kind != 11 && random.OneIn(8)) asks["slicepack.io/separate"] = "group";
}

void GarbleLabel(Json& labels, Seeded& random) {
  const std::vector<std::string> numbers = {"0",  "1",    "2",     "3",           "7",
                                            "-1", "four", "16384", "99999999999", ""};
  const std::vector<std::string> strategies = {"mps", "time-slicing", "time-sharing", "none", "x"};
  const std::vector<std::pair<std::string, std::vector<std::string>>> choices = {
      {"nvidia.com/gpu.count", numbers},
      {"nvidia.com/gpu.replicas", numbers},
      {"nvidia.com/gpu.memory", numbers},
      {"nvidia.com/mig-3g.20gb.count", numbers},
      {"nvidia.com/mig-3g.20gb.replicas", numbers},
      {"nvidia.com/gpu.sharing-strategy", strategies},
      {"nvidia.com/gpu.product",
       {"Tesla-T4", "X9-SHARED", "A100-SXM4-40GB-MIG-INVALID", "A100-SXM4-40GB-MIG-7g.40gb"}},
      {"nvidia.com/gpu-driver-upgrade-state", {"upgrade-done", "pondering"}},
      {"cloud.google.com/gke-accelerator", {"nvidia-l4", "nvidia-x9"}},
      {"cloud.google.com/gke-gpu-sharing-strategy", strategies},
      {"cloud.google.com/gke-max-shared-clients-per-gpu", numbers},
      {"cloud.google.com/gke-gpu-partition-size", {"1g.5gb", "99g", "-"}},
      {"node.kubernetes.io/instance-type", {"g4dn.xlarge", "p4d.24xlarge"}},
      {"slicepack.io/mode", {"auto"}}};
  const auto [key, values] = random.Pick(choices);
  labels[key] = random.Pick(values);
}

void GarbleAmount(Json& status, Seeded& random) {
  const auto resource = random.Pick<std::string>(
      {"nvidia.com/gpu", "nvidia.com/gpu", "nvidia.com/gpu.shared", kSliceResource,
       "nvidia.com/mig-9g.1gb", "nvidia.com/mig-", "nvidia.com/gpu-pod-X9", "nvidia.com/a100"});
  const std::vector<std::string> amounts = {"1", "2", "5", "129", "1001", "16384", "3M", "1P"};
  status["allocatable"][resource] = random.Pick(amounts);
  status["capacity"][resource] =
      random.OneIn(4) ? Json(random.Pick(amounts)) : status["allocatable"][resource];
}

std::string RandomDeviceId(const Machine& machine, Seeded& random) {
  const int card = random.Between(0, machine.cards);  // One more than there are.
  return random.Pick<std::string>({std::to_string(card), std::to_string(card), machine.Uuid(card),
                                   machine.Uuid(card), SliceUuid(machine, card, 0),
                                   fmt::format("{}:1", card), "-1"});
}

}  // namespace

Machine Machine::Random(const std::string& name, Seeded& random) {
  return {name, random.Pick<int>({1, 1, 2, 4}), random.OneIn(6)};
}

std::string Machine::Uuid(int card) const { return fmt::format("GPU-{}-{}", name, card); }

int Machine::CardOf(const std::string& id) const {
  for (int card = 0; card < cards; ++card) {
    if (id == std::to_string(card) || id == Uuid(card) || id == SliceUuid(*this, card, 0) ||
        id == SliceUuid(*this, card, 1)) {
      return card;
    }
  }
  return -1;
}

Json Machine::Describe(Seeded& random, bool may_lack_labels) const {
  const int replicas = is_sliced ? 1 : random.Pick<int>({1, 1, 4});
  const bool is_renamed = replicas > 1 && random.OneIn(2);
  const std::string resource = is_sliced    ? kSliceResource
                               : is_renamed ? "nvidia.com/gpu.shared"
                                            : "nvidia.com/gpu";
  const int units = cards * (is_sliced ? 2 : replicas);
  Json node = {{"kind", "Node"}, {"metadata", {{"name", name}}}};
  Json& metadata = node["metadata"];
  if (!may_lack_labels || !random.OneIn(5))
    metadata["labels"] = FeatureLabels(*this, replicas, random);
  if (random.OneIn(2))
    metadata["annotations"]["slicepack.io/inventory"] = RandomInventory(*this, random);
  if (random.OneIn(12)) metadata["annotations"]["slicepack.io/cordon"] = "0";
  if (random.OneIn(10)) metadata["annotations"]["slicepack.io/system-reserve"] = "0.2";
  if (random.OneIn(12)) {
    metadata["labels"]["slicepack.io/mode"] = random.Pick<std::string>({"pinned", "plugin"});
  }
  if (random.OneIn(20)) node["spec"]["unschedulable"] = true;

  Json& capacity = node["status"]["capacity"] = {{"cpu", "16"}, {"memory", "64Gi"}, {"pods", "20"}};
  if (!random.OneIn(20)) capacity[resource] = std::to_string(units);
  Json allocatable = capacity;
  if (capacity.contains(resource) && random.OneIn(10)) {
    allocatable[resource] = std::to_string(units - replicas);
  }
  if (is_renamed && random.OneIn(2)) {
    // The kubelet keeps the old name for a while.
    capacity["nvidia.com/gpu"] = std::to_string(cards);
    allocatable["nvidia.com/gpu"] = "0";
  }
  node["status"]["allocatable"] = allocatable;
  return node;
}

void Garble(Json& node, Seeded& random) {
  Json& metadata = node["metadata"];
  for (int i = random.Between(0, 3); i > 0; --i) GarbleLabel(metadata["labels"], random);
  for (int i = random.Between(0, 2); i > 0; --i) GarbleAmount(node["status"], random);
  for (int i = random.OneIn(30) ? 40 : 0; i > 0; --i) {
    node["status"]["allocatable"][fmt::format("nvidia.com/gpu-pod-A{}", i)] = "1";
  }
  if (random.OneIn(8)) {
    metadata["annotations"]["slicepack.io/inventory"] =
        RandomInventory(Machine::Random("other", random), random);
  }
  if (random.OneIn(12)) {
    metadata["annotations"]["hami.io/node-nvidia-register"] =
        random.Pick<std::string>({"[1,", "GPU-a,10,15360,100,NVIDIA-Tesla T4,0,false:"});
  }
}

Json RandomPod(const std::string& name, Seeded& random) {
  Json pod = {{"kind", "Pod"},
              {"metadata", {{"name", name}, {"uid", name}, {"resourceVersion", "1"}}}};
  pod["metadata"]["labels"]["app"] = random.Pick<std::string>({"x", "y", "z"});
  pod["metadata"]["ownerReferences"][0] = {{"kind", random.OneIn(12) ? "DaemonSet" : "ReplicaSet"},
                                           {"name", name},
                                           {"controller", true}};
  pod["spec"]["priority"] = random.Pick<int>({-5, 0, 0, 0, 10, 10, 1000, 2'000'000'000});
  if (random.OneIn(8)) pod["spec"]["preemptionPolicy"] = "Never";
  pod["spec"]["containers"][0] = {{"name", "main"}};
  pod["spec"]["containers"][0]["resources"]["limits"]["cpu"] = std::to_string(random.Between(0, 5));
  AddRequest(pod, random);
  return pod;
}

Json RandomBoundPod(const std::string& name, const Machine& machine, Seeded& random) {
  Json pod = RandomPod(name, random);
  pod["spec"]["nodeName"] = machine.name;
  std::vector<Grant> grants;
  for (int i = random.Pick<int>({0, 1, 1, 1, 1, 2}); i > 0; --i) {
    grants.push_back({RandomDeviceId(machine, random), random.Pick<Milli>({100, 500, 1000}),
                      random.Pick<Mib>({0, 4096, 40960})});
  }
  Json& annotations = pod["metadata"]["annotations"];
  for (const auto& [key, value] : WriteAllocation(grants)) {
    if (!random.OneIn(8)) annotations[key] = value;
  }
  if (random.OneIn(12)) annotations["slicepack.io/allocation"] = "{";
  if (random.OneIn(8)) pod["metadata"]["deletionTimestamp"] = "1970-01-01T00:20:00Z";
  return pod;
}

}  // namespace slicepack
