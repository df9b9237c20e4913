#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "formats/codec/config_fields.h"
#include "formats/discovery/hami.h"
#include "formats/discovery/steps.h"
#include "model/util/error.h"
#include "model/util/text.h"

namespace slicepack::discovery {
namespace {

// What comes before "name", "count", "memory" and "manufacturer" in Karpenter's labels. EKS Auto
// Mode runs Karpenter under a domain of its own.
constexpr std::array<std::string_view, 2> kKarpenterStems = {"eks.amazonaws.com/instance-gpu-",
                                                             "karpenter.k8s.aws/instance-gpu-"};

// "RTX-4090" from "NVIDIA GeForce RTX 4090".
std::string ShortName(std::string_view product) {
  std::vector<std::string> words = Split(product, "-_ ");
  std::erase_if(words, [](const std::string& word) {
    const std::string lower = Lowercase(word);
    return lower == "nvidia" || lower == "tesla" || lower == "geforce";
  });
  return fmt::format("{}", fmt::join(words, "-"));
}

void AddTokens(Card& card, std::string_view text) {
  card.gpu.name = ModelName(fmt::format("{} {}", fmt::join(card.gpu.name.tokens(), " "), text));
}

void SetCount(Hardware& hardware, int count, std::string source) {
  hardware.count = count;
  hardware.count_source = std::move(source);
  hardware.count_is_complete = true;
}

void ReadInstanceType(const Evidence& evidence, const Catalog& catalog, Hardware& hardware) {
  std::string_view name = evidence.Label("node.kubernetes.io/instance-type");
  if (name.empty()) name = evidence.Label("beta.kubernetes.io/instance-type");
  const InstanceType* type = catalog.FindInstanceType(name);
  if (type == nullptr) return;
  hardware.card = CardOfModel(*catalog.FindModel(type->model));
  if (type->memory_mib != 0) hardware.card.gpu.memory_mib = type->memory_mib;
  SetCount(hardware, type->gpus, fmt::format("the instance type {}", type->name));
}

// Karpenter's memory label is for one card on some instance types, and for all on others.
Mib KarpenterMemoryPerCard(Mib label, int count, Mib expected) {
  const Mib divided = label / std::max(count, 1);
  return std::abs(divided - expected) < std::abs(label - expected) ? divided : label;
}

// Karpenter's names leave out the size ("a100"), so the memory tells models apart.
Card KarpenterCard(std::string_view name, Mib memory, int count, const Catalog& catalog) {
  const auto distance = [&](const GpuModel& model) {
    return std::abs(KarpenterMemoryPerCard(memory, count, model.memory_mib) - model.memory_mib);
  };
  const ModelName pattern(name);
  const GpuModel* best = nullptr;
  for (const GpuModel& model : catalog.models()) {
    if (pattern.tokens().empty() || !ModelName(model.name).Covers(pattern)) continue;
    if (best == nullptr || distance(model) < distance(*best)) best = &model;
  }
  return best == nullptr ? CardOfProduct(name, catalog) : CardOfModel(*best);
}

void ReadKarpenter(std::string_view stem, Evidence& evidence, const Catalog& catalog,
                   Hardware& hardware) {
  const auto key = [&](std::string_view fact) { return fmt::format("{}{}", stem, fact); };
  const std::string_view maker = evidence.Label(key("manufacturer"));
  const std::string_view name = evidence.Label(key("name"));
  if (name.empty() || (!maker.empty() && Lowercase(maker) != "nvidia")) return;
  // An instance with a part of one card has a count of 0.
  if (const int count = evidence.Number(key("count"), 0, kMaxGpusPerNode).value_or(0)) {
    SetCount(hardware, count, fmt::format("the label {}", key("count")));
  }
  const Mib label = evidence.Number(key("memory"), 1, kMaxGpuMemoryMib).value_or(0);
  if (!hardware.card.gpu.name.Covers(ModelName(name))) {
    hardware.card = KarpenterCard(name, label, hardware.count, catalog);
  }
  if (label == 0) return;
  Mib& memory = hardware.card.gpu.memory_mib;
  if (memory != 0) {
    // The label is the advertised size, which can be above what the driver offers.
    memory = std::min(memory, KarpenterMemoryPerCard(label, hardware.count, memory));
  } else if (hardware.count <= 1) {
    memory = label;
  }
}

void ReadGke(const Evidence& evidence, const Catalog& catalog, Hardware& hardware) {
  const std::string_view accelerator = evidence.Label(kGkeAcceleratorLabel);
  if (accelerator.empty()) return;
  const GpuModel* model = catalog.FindModel(accelerator);
  hardware.card = model == nullptr ? CardOfProduct(accelerator, catalog) : CardOfModel(*model);
  AddTokens(hardware.card, accelerator);
}

void ReadFeatureDiscovery(Evidence& evidence, const Catalog& catalog, Hardware& hardware) {
  const Product& product = evidence.product();
  if (!product.name.empty()) hardware.card = CardOfProduct(product.name, catalog);
  if (product.invalid_mig) {
    evidence.Doubt(fmt::format(
        "the label {} is {}: under MIG's single strategy, every GPU must have the same profile",
        kProductLabel, Quoted(evidence.Label(kProductLabel))));
  }
  if (!product.describes_cards()) return;
  if (const auto memory = evidence.Number("nvidia.com/gpu.memory", 1, kMaxGpuMemoryMib)) {
    hardware.card.gpu.memory_mib = *memory;
  }
  if (const auto count = evidence.Number(kCountLabel, 1, kMaxGpusPerNode)) {
    hardware.count_is_complete = hardware.count_is_complete && *count == hardware.count;
    hardware.count = *count;
    hardware.count_source = fmt::format("the label {}", kCountLabel);
  }
}

void ReadHami(Evidence& evidence, const Catalog& catalog, Hardware& hardware) {
  if (!evidence.RunsHami()) return;
  evidence.Doubt(
      fmt::format("HAMi shares these GPUs, and slicepack cannot see its bookings; if HAMi is gone, "
                  "remove the annotation {}",
                  kHamiInventory));
  std::vector<HamiGpu> inventory;
  try {
    inventory = ParseHamiInventory(evidence.Annotation(kHamiInventory));
  } catch (const Error& error) {
    evidence.Doubt(fmt::format("cannot read the annotation {}: {}", kHamiInventory, error.what()));
    return;
  }
  for (const HamiGpu& entry : inventory) {
    hardware.card = CardOfProduct(entry.product, catalog);
    hardware.card.gpu.memory_mib = entry.memory_mib;
    Gpu& gpu = hardware.listed.emplace_back(hardware.card.gpu);
    gpu.id = entry.uuid;
    gpu.healthy = entry.healthy;
    hardware.listed_replicas = std::max(hardware.listed_replicas, entry.units);
  }
  SetCount(hardware, static_cast<int>(inventory.size()),
           fmt::format("the annotation {}", kHamiInventory));
}

}  // namespace

Card CardOfProduct(std::string_view product, const Catalog& catalog) {
  // No label is this long. The cut bounds what each GPU copies.
  product = product.substr(0, 128);
  Card card{.model = catalog.FindModel(product)};
  card.gpu.model = card.model == nullptr ? ShortName(product) : card.model->name;
  card.gpu.name = ModelName(fmt::format("{} {}", product, card.gpu.model));
  card.gpu.memory_mib = card.model == nullptr ? 0 : card.model->memory_mib;
  return card;
}

Card CardOfModel(const GpuModel& model) {
  std::vector<std::string> shared;
  if (!model.products.empty()) shared = ModelName(model.products.front()).tokens();
  for (const std::string& product : model.products) {
    const ModelName name(product);
    std::erase_if(shared, [&](const std::string& token) { return !name.Covers(ModelName(token)); });
  }
  const ModelName name(fmt::format("{} {}", model.name, fmt::join(shared, " ")));
  return {.gpu = {.model = model.name, .name = name, .memory_mib = model.memory_mib},
          .model = &model};
}

Hardware ReadHardware(Evidence& evidence, const Catalog& catalog) {
  // From the least trusted source to the most; each overwrites what it knows.
  Hardware hardware;
  ReadInstanceType(evidence, catalog, hardware);
  for (const std::string_view stem : kKarpenterStems) {
    ReadKarpenter(stem, evidence, catalog, hardware);
  }
  ReadGke(evidence, catalog, hardware);
  ReadFeatureDiscovery(evidence, catalog, hardware);
  ReadHami(evidence, catalog, hardware);
  hardware.present = hardware.count > 0 || !hardware.card.gpu.model.empty() ||
                     evidence.Label("nvidia.com/gpu.present") == "true" ||
                     evidence.Label("kubernetes.azure.com/accelerator") == "nvidia";
  return hardware;
}

}  // namespace slicepack::discovery
