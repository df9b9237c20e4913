// A scenario's node pools, as the Node objects that their device plugin and labeller would make.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/codec/config_fields.h"
#include "formats/discovery/discovery.h"
#include "formats/kubernetes/selectors.h"
#include "model/gpu/mig_layout.h"
#include "model/util/text.h"
#include "simulations/input/draft.h"
#include "simulations/input/fields.h"
#include "simulations/input/text.h"

namespace slicepack::input {
namespace {

constexpr int64_t kDefaultMilliCpuPerGpu = 12'000;
constexpr int64_t kDefaultBytesPerGpu = int64_t{48} << 30;
constexpr int kMaxGpusPerPool = 400'000;

// What each node of a pool has.
struct Cards {
  int count = 0;
  std::string product;
  const GpuModel* model = nullptr;  // Null if the catalog lacks it.
  Mib memory_mib = 0;
  std::vector<SliceGroup> slices;  // Of one card.
  std::string sharing;             // none, time-slicing or mps.
  int clients = 1;
};

void ReadPoolModel(const Fields& pool, const Catalog& catalog, Cards& cards) {
  const InstanceType* const type = catalog.FindInstanceType(pool.Text("instanceType"));
  if (pool.Has("model")) {
    cards.product = pool.Text("model");
    cards.count = pool.Integer("gpus", 1, kMaxGpusPerNode, type != nullptr ? type->gpus : 1);
  } else if (type != nullptr) {
    cards.product = type->model;
    cards.count = pool.Integer("gpus", 1, kMaxGpusPerNode, type->gpus);
    cards.memory_mib = type->memory_mib;
  } else if (pool.Integer("gpus", 0, kMaxGpusPerNode, -1) == 0) {
    return;
  } else if (pool.Has("instanceType")) {
    pool.Fail("instanceType",
              fmt::format("the instance type {} is not in the catalog; add model and "
                          "gpus, or gpus: 0",
                          Quoted(pool.Text("instanceType"))));
  } else {
    pool.Fail("", "a pool needs a model or an instanceType, or gpus: 0 if it has no GPUs");
  }
  cards.model = catalog.FindModel(cards.product);
  if (pool.Has("gpuMemory")) {
    cards.memory_mib = Within(pool.Where("gpuMemory"), [&] {
      return GpuMemoryAt({{"gpuMemory", pool.Value("gpuMemory")}}, "gpuMemory");
    });
  } else if (cards.model == nullptr) {
    std::vector<std::string> known;
    for (const GpuModel& model : catalog.models()) known.push_back(model.name);
    pool.Fail("model", fmt::format("the model {} is not in the catalog, so it needs gpuMemory{}",
                                   Quoted(cards.product), Suggest(cards.product, known)));
  }
  if (cards.model == nullptr) return;
  cards.product = cards.model->products.empty() ? cards.model->name : cards.model->products[0];
  if (cards.memory_mib == 0) cards.memory_mib = cards.model->memory_mib;
}

// A profile, for as many as a card holds, or a mapping of profiles to their numbers on each card.
void ReadPoolSlices(const Fields& pool, Cards& cards) {
  if (!pool.Has("mig")) return;
  if (cards.model == nullptr || cards.model->mig.empty()) {
    pool.Fail("mig", fmt::format("{} has no MIG", Quoted(cards.product)));
  }
  const bool fills_card = !pool.Value("mig").is_object();
  for (const auto& [name, text] :
       fills_card ? Labels{{pool.Text("mig"), ""}} : pool.TextMap("mig")) {
    const MigProfile* const profile = cards.model->FindProfile(Lowercase(name));
    if (profile == nullptr) {
      std::vector<std::string> known;
      for (const MigProfile& each : cards.model->mig) known.push_back(each.name);
      pool.Fail("mig", fmt::format("{} has no MIG profile {}; it has {}", cards.model->name,
                                   Quoted(name), fmt::join(known, ", ")));
    }
    const int64_t count = fills_card ? profile->max_per_gpu : ParseInteger(text).value_or(0);
    if (count < 1 || count > profile->max_per_gpu) {
      pool.Fail("mig", fmt::format("{} is {}; write how many are on each card, from 1 to {}", name,
                                   Quoted(text), profile->max_per_gpu));
    }
    cards.slices.push_back({*profile, static_cast<int>(count)});
  }
  if (!LayOutSlices(cards.slices, cards.model->ComputeSlices(), 1)) {
    pool.Fail("mig", fmt::format("these slices do not fit on one {}", cards.model->name));
  }
}

void ReadPoolSharing(const Fields& pool, Cards& cards) {
  cards.sharing = pool.Has("sharing") ? Lowercase(pool.Text("sharing")) : "none";
  if (cards.sharing == "time-sharing") cards.sharing = "time-slicing";
  if (cards.sharing == "mig" && pool.Has("mig")) cards.sharing = "none";
  if (cards.sharing != "none" && cards.sharing != "time-slicing" && cards.sharing != "mps") {
    pool.Fail(
        "sharing",
        fmt::format("sharing is {}; write none, time-slicing or mps, or for MIG add a key such "
                    "as mig: 1g.10gb",
                    Quoted(pool.Text("sharing"))));
  }
  if ((cards.sharing == "none") == pool.Has("clients")) {
    pool.Fail(pool.Has("clients") ? "clients" : "sharing",
              "time-slicing or mps goes together with clients, the number of pods on each GPU");
  }
  cards.clients = pool.Integer("clients", 2, 100, 1);
}

// As NVIDIA's device plugin and feature discovery do it, with MIG's mixed strategy.
void DescribeAsOperator(const Cards& cards, NodeObject& node) {
  const auto offer = [&](const std::string& resource, int devices) {
    node.capacity.other[resource] = devices * cards.clients;
    node.labels[resource + ".count"] = std::to_string(devices);
    node.labels[resource + ".replicas"] = std::to_string(cards.clients);
    node.labels[resource + ".sharing-strategy"] = cards.sharing;
  };
  node.labels["nvidia.com/gpu.present"] = "true";
  node.labels["nvidia.com/gpu.product"] =
      cards.product + (cards.clients > 1 && cards.slices.empty() ? "-SHARED" : "");
  node.labels["nvidia.com/gpu.count"] = std::to_string(cards.count);
  if (cards.memory_mib > 0) node.labels["nvidia.com/gpu.memory"] = std::to_string(cards.memory_mib);
  if (cards.slices.empty()) offer("nvidia.com/gpu", cards.count);
  for (const SliceGroup& group : cards.slices) {
    offer(MigResource(group.profile.name), group.count * cards.count);
  }
}

void DescribeAsGke(const Fields& pool, const Cards& cards, NodeObject& node) {
  if (cards.model == nullptr || cards.model->gke_accelerators.empty()) {
    pool.Fail("plugin", fmt::format("the catalog has no GKE name for {}", Quoted(cards.product)));
  }
  node.labels["cloud.google.com/gke-accelerator"] = cards.model->gke_accelerators[0];
  if (pool.Has("gpuMemory"))
    node.labels["nvidia.com/gpu.memory"] = std::to_string(cards.memory_mib);
  int devices = cards.count;
  for (const SliceGroup& group : cards.slices) {
    if (cards.slices.size() > 1 || group.count != group.profile.max_per_gpu) {
      pool.Fail("mig", "GKE fills each card with one profile; write only its name");
    }
    node.labels["cloud.google.com/gke-gpu-partition-size"] = group.profile.name;
    devices *= group.count;
  }
  if (cards.clients > 1) {
    node.labels["cloud.google.com/gke-gpu-sharing-strategy"] =
        cards.sharing == "mps" ? "mps" : "time-sharing";
    node.labels["cloud.google.com/gke-max-shared-clients-per-gpu"] = std::to_string(cards.clients);
  }
  node.capacity.other["nvidia.com/gpu"] = devices * cards.clients;
}

// Returns how many cards the node has.
int DescribeGpus(const Fields& pool, const Catalog& catalog, NodeObject& node) {
  Cards cards;
  ReadPoolModel(pool, catalog, cards);
  if (cards.count == 0) {
    for (const char* key : {"gpuMemory", "plugin", "sharing", "clients", "mig"}) {
      if (pool.Has(key)) pool.Fail(key, fmt::format("{} needs a pool with GPUs", key));
    }
    return 0;
  }
  ReadPoolSlices(pool, cards);
  ReadPoolSharing(pool, cards);
  const std::string plugin = Lowercase(pool.Text("plugin"));
  if (plugin == "gke") {
    DescribeAsGke(pool, cards, node);
  } else if (plugin == "operator" || plugin.empty()) {
    DescribeAsOperator(cards, node);
  } else {
    pool.Fail("plugin", fmt::format("plugin is {}; write operator or gke", Quoted(plugin)));
  }
  return cards.count;
}

std::vector<Taint> ReadPoolTaints(const Fields& pool) {
  for (const Fields& taint : pool.Rows("taints")) {
    taint.AllowOnly({"key", "value", "effect"});
    if (taint.Text("key").empty() || taint.Text("effect").empty()) {
      taint.Fail("", "a taint needs a key and an effect, such as NoSchedule");
    }
  }
  return Within(pool.Where("taints"), [&] { return ReadTaints(pool.Value("taints")); });
}

}  // namespace

void AddNodePool(const Fields& pool, Draft& draft) {
  pool.AllowOnly({"name", "count", "model", "instanceType", "gpus", "gpuMemory", "cpu",
                  "hostMemory", "pods", "plugin", "sharing", "clients", "mig", "labels", "taints",
                  "price", "maxCount"});
  const std::string name = pool.Name("name", "");
  NodeObject node{.labels = {{"kubernetes.io/os", "linux"}, {"kubernetes.io/arch", "amd64"}},
                  .taints = ReadPoolTaints(pool)};
  const int size = std::max(1, DescribeGpus(pool, draft.inputs.settings.catalog, node));
  if (pool.Has("instanceType")) {
    node.labels["node.kubernetes.io/instance-type"] = pool.Text("instanceType");
    if (!pool.Has("cpu") || !pool.Has("hostMemory")) {
      draft.tally.Count("an instance type gives no cpu or hostMemory, so defaults apply", "pool",
                        name);
    }
  }
  for (const auto& [key, value] : pool.TextMap("labels")) node.labels[key] = value;
  node.capacity.cpu_milli =
      pool.Has("cpu") ? pool.Parse("cpu", ParseCpuMilli) : size * kDefaultMilliCpuPerGpu;
  node.capacity.memory_bytes = pool.Has("hostMemory") ? pool.Parse("hostMemory", ParseHostBytes)
                                                      : size * kDefaultBytesPerGpu;
  node.capacity.pods = pool.Integer("pods", 1, 10'000, 110);
  node.allocatable = node.capacity;

  node.name = name;
  // The scenario is read last, and its settings first, so discovery need not wait for assembly.
  DraftPool& added = draft.pools.emplace_back(
      DraftPool{.type = {.name = name,
                         .node = Discover(node, draft.inputs.settings),
                         .most = pool.Integer("maxCount", 0, kMaxNodes, kNoLimit)}});
  const std::string where = pool.Where("name");
  Within(where, [&] { draft.allowance.TakeNodes(added.type.node); });
  if (pool.Has("price")) added.type.hourly_price = pool.Parse("price", ParsePrice);
  const int count = pool.Integer("count", 0, std::min(kMaxNodes, kMaxGpusPerPool / size), 1);
  for (int i = 0; i < count && !draft.pools_are_types; ++i) {
    // Padded, so that the names sort in this order.
    const std::string& member = added.members.emplace_back(
        fmt::format("{}-{:0{}}", name, i, std::to_string(count - 1).size()));
    Within(where, [&] { draft.AddNode(added.type.Make(member)); });
    if (added.type.hourly_price) draft.inputs.hourly_prices[member] = *added.type.hourly_price;
  }
}

}  // namespace slicepack::input
