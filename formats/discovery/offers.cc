#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "formats/codec/config_fields.h"
#include "formats/codec/messages.h"
#include "formats/discovery/steps.h"
#include "formats/kubernetes/resource_list.h"
#include "model/util/text.h"

namespace slicepack::discovery {
namespace {

constexpr std::string_view kSharedSuffix = ".shared";
constexpr std::string_view kGpuPodPrefix = "nvidia.com/gpu-pod-";
constexpr int kDistributedCloudSlicesPerPod = 7;

struct Amounts {
  int64_t capacity = 0;
  int64_t allocatable = 0;
};
using Advertised = std::map<std::string, Amounts>;

// What the labels say of one resource.
struct Declared {
  Sharing sharing = Sharing::kNone;
  std::optional<int> replicas;
  std::string replicas_key;  // Where the replicas are stated, or should be.
  std::optional<int> devices;
};

int DivideUp(int units, int divisor) { return (units + divisor - 1) / divisor; }

Advertised ReadAdvertised(const NodeObject& object) {
  Advertised advertised;
  for (const auto& [name, amount] : object.allocatable.other) {
    if (IsGpuResource(name) && amount > 0) advertised[name] = {amount, amount};
  }
  for (const auto& [name, amount] : object.capacity.other) {
    if (IsGpuResource(name) && amount > 0) advertised[name].capacity = amount;
  }
  return advertised;
}

int BoundedUnits(int64_t units) { return static_cast<int>(std::min<int64_t>(units, kMaxUnits)); }

std::string PlainName(std::string_view resource) {
  if (resource.ends_with(kSharedSuffix)) resource.remove_suffix(kSharedSuffix.size());
  return std::string(resource);
}

// When sharing is switched, the kubelet keeps the old name's capacity for a few minutes.
bool WasRenamed(const std::string& resource, const Advertised& advertised) {
  const std::string plain = PlainName(resource);
  const auto twin = advertised.find(resource == plain ? plain + std::string(kSharedSuffix) : plain);
  return advertised.at(resource).allocatable == 0 && twin != advertised.end() &&
         twin->second.allocatable > 0;
}

Advertised DropUnusable(const Advertised& advertised, Evidence& evidence) {
  Advertised usable;
  for (const auto& [name, amounts] : advertised) {
    if (WasRenamed(name, advertised)) continue;
    if (usable.size() == kMaxOffers) {
      evidence.Doubt(fmt::format("the node advertises more than {} GPU resources", kMaxOffers));
      break;
    }
    if (amounts.capacity > kMaxUnits) {
      evidence.Doubt(fmt::format("{} is {}, more than any node has", name, amounts.capacity));
    }
    if (amounts.allocatable > amounts.capacity) {
      evidence.Doubt(fmt::format("{} has {} allocatable, above its capacity of {}", name,
                                 amounts.allocatable, amounts.capacity));
    }
    usable[name] = {BoundedUnits(amounts.capacity), BoundedUnits(amounts.allocatable)};
  }
  return usable;
}

// Distributed Cloud appends the card, in capitals: mig-1g.10gb-NVIDIA_A100_80GB_PCIE.
void ReadResourceName(Offer& offer) {
  const std::string name = PlainName(offer.pool.resource);
  if (name.starts_with(kGpuPodPrefix)) offer.product = name.substr(kGpuPodPrefix.size());
  if (!name.starts_with(kMigPrefix)) return;
  const std::string rest = name.substr(kMigPrefix.size());
  const auto dash = std::ranges::adjacent_find(
      rest, [](char a, unsigned char b) { return a == '-' && std::isupper(b) != 0; });
  offer.profile = ProfileName(std::string(rest.begin(), dash));
  if (offer.profile.empty()) offer.profile = "unknown";
  if (dash == rest.end()) return;
  offer.product.assign(dash + 1, rest.end());
  offer.pool.max_units_per_pod = kDistributedCloudSlicesPerPod;
}

Sharing ReadStrategy(std::string_view key, Evidence& evidence) {
  const std::string strategy = Lowercase(evidence.Label(key));
  if (strategy.empty() || strategy == "none") return Sharing::kNone;
  if (strategy == "mps") return Sharing::kMps;
  if (strategy != "time-slicing" && strategy != "time-sharing") {
    evidence.Doubt(fmt::format("the label {} is {}, an unknown way of sharing", key,
                               Quoted(evidence.Label(key))));
  }
  return Sharing::kTimeSlicing;
}

Declared DeclaredByGke(Offer& offer, Evidence& evidence) {
  offer.profile = ProfileName(evidence.Label(kGkePartitionLabel));
  Declared declared{.sharing = ReadStrategy(kGkeSharingLabel, evidence),
                    .replicas = evidence.Number(kGkeClientsLabel, 1, kMaxReplicas),
                    .replicas_key = std::string(kGkeClientsLabel)};
  if (declared.sharing == Sharing::kNone && declared.replicas > 1) {
    declared.sharing = Sharing::kTimeSlicing;
  }
  return declared;
}

// The labels of a resource are named after it: nvidia.com/mig-1g.5gb.count.
std::string LabelStem(const Offer& offer) {
  if (!offer.is_mig()) return std::string(kGpuResource);
  std::string stem = fmt::format("{}{}", kMigPrefix, offer.profile);
  std::ranges::replace(stem, '+', '.');
  return stem;
}

Declared DeclaredByNvidia(Offer& offer, Evidence& evidence) {
  const std::string stem = LabelStem(offer);
  const bool named_shared = offer.pool.resource.ends_with(kSharedSuffix) ||
                            evidence.Label(stem + ".product").ends_with("-SHARED");
  if (!offer.is_mig()) offer.profile = evidence.product().profile;

  Declared declared{.sharing = ReadStrategy(stem + ".sharing-strategy", evidence),
                    .replicas_key = stem + ".replicas"};
  declared.replicas = evidence.Number(declared.replicas_key, 1, kMaxReplicas);
  if (declared.replicas == 1 && named_shared) declared.replicas.reset();
  if (declared.replicas == 1 && declared.sharing == Sharing::kTimeSlicing) {
    declared.sharing = Sharing::kNone;
  }
  if (declared.sharing == Sharing::kNone && (named_shared || declared.replicas > 1)) {
    const bool mps = evidence.Label("nvidia.com/mps.capable") == "true";
    declared.sharing = mps ? Sharing::kMps : Sharing::kTimeSlicing;
  }
  if (offer.is_mig()) {
    declared.devices = evidence.Number(stem + ".count", 1, kMaxUnits);
    offer.slice_mib = evidence.Number(stem + ".memory", 1, kMaxGpuMemoryMib).value_or(0);
  }
  return declared;
}

bool FollowsGkeLabels(const Offer& offer, const Evidence& evidence) {
  if (offer.pool.resource != kGpuResource || evidence.RunsHami()) return false;
  const bool only_gke_labels =
      evidence.product().name.empty() && !evidence.Label(kGkeAcceleratorLabel).empty();
  return evidence.RunsGkePlugin() || only_gke_labels;
}

Declared ReadDeclared(Offer& offer, const Advertised& advertised, const Hardware& hardware,
                      Evidence& evidence) {
  if (evidence.RunsHami() && offer.pool.resource == kGpuResource) {
    if (!hardware.listed.empty()) {
      return {.replicas = hardware.listed_replicas, .replicas_key = std::string(kHamiInventory)};
    }
    return {.sharing = Sharing::kTimeSlicing, .replicas_key = std::string(kHamiInventory)};
  }
  if (FollowsGkeLabels(offer, evidence)) return DeclaredByGke(offer, evidence);
  Declared declared = DeclaredByNvidia(offer, evidence);
  // With both names on offer, the labels' sharing is that of the .shared one.
  if (advertised.contains(offer.pool.resource + std::string(kSharedSuffix))) return {.replicas = 1};
  return declared;
}

void ShareAmong(int devices, Offer& offer) {
  offer.devices = std::min(devices, offer.capacity);
  offer.pool.replicas = std::min(DivideUp(offer.capacity, offer.devices), kMaxReplicas);
  if (offer.pool.sharing != Sharing::kMps) {
    offer.pool.sharing = offer.pool.replicas > 1 ? Sharing::kTimeSlicing : Sharing::kNone;
  }
}

void CountDevices(const Declared& declared, Offer& offer, Evidence& evidence) {
  const std::string& resource = offer.pool.resource;
  offer.pool.sharing = declared.sharing;
  // If the replicas label is garbled, a count of the devices is the better guide.
  const bool garbled = declared.devices && !evidence.Label(declared.replicas_key).empty();
  if (declared.replicas || (declared.sharing == Sharing::kNone && !garbled)) {
    offer.pool.replicas = declared.replicas.value_or(1);
    offer.devices = DivideUp(offer.capacity, offer.pool.replicas);
  } else {
    ShareAmong(declared.devices.value_or(1), offer);
    if (!declared.devices) {
      evidence.Doubt(
          fmt::format("{} is {} shared units, but without {} the number of GPUs is unknown",
                      resource, offer.capacity, declared.replicas_key));
    }
  }
  if (int64_t{offer.devices} * offer.pool.replicas != offer.capacity) {
    evidence.Doubt(fmt::format("{} is {}, which is no multiple of {} replicas ({})", resource,
                               offer.capacity, offer.pool.replicas, declared.replicas_key));
  }
  if (!offer.is_mig() && offer.devices > kMaxGpusPerNode) {
    evidence.Doubt(fmt::format("{} is {}, too many to be cards, and no label explains it", resource,
                               offer.capacity));
    ShareAmong(declared.devices.value_or(1), offer);
  }
  if (offer.is_mig() && declared.devices && *declared.devices != offer.devices) {
    evidence.Doubt(fmt::format("the labels count {} slices of {}, but {} amounts to {}",
                               *declared.devices, offer.profile, resource, offer.devices));
  }
}

// More units than the cloud says there are cards: the plugin runs without feature discovery. MPS
// needs its labels, so that leaves time-slicing and, on some models, MIG.
void PresumeTimeSlicing(const Hardware& hardware, Declared& declared, const Offer& offer,
                        Evidence& evidence) {
  if (declared.replicas || declared.sharing != Sharing::kNone || !hardware.count_is_complete ||
      offer.capacity <= hardware.count) {
    return;
  }
  declared.sharing = Sharing::kTimeSlicing;
  const std::string facts =
      fmt::format("{} is {}, but {} gives {}", offer.pool.resource, offer.capacity,
                  hardware.count_source, Counted(hardware.count, "GPU"));
  if (hardware.has_no_mig || (hardware.card.model != nullptr && hardware.card.model->mig.empty())) {
    evidence.Warn(facts + "; time-slicing is presumed");
  } else {
    evidence.Doubt(facts + ", and no label says whether that is time-slicing or MIG");
  }
}

// `sharing` is what the labels state: a way of sharing that is only presumed sets no limit.
void SetContainerLimit(Sharing sharing, Offer& offer, const Evidence& evidence) {
  if (offer.pool.replicas == 1) return;
  const bool one_only =
      evidence.RunsGkePlugin() && FollowsGkeLabels(offer, evidence)
          ? sharing == Sharing::kTimeSlicing || (sharing == Sharing::kMps && offer.devices > 1)
          : sharing == Sharing::kMps;
  if (one_only) offer.pool.max_units_per_container = 1;
}

void CheckLabelledProfiles(const std::vector<Offer>& offers, Evidence& evidence) {
  constexpr std::string_view kSuffix = ".count";
  for (const auto& [key, value] : evidence.object().labels) {
    if (!key.starts_with(kMigPrefix) || !key.ends_with(kSuffix) || value == "0") continue;
    const std::string stem = key.substr(0, key.size() - kSuffix.size());
    if (std::ranges::find(offers, stem, LabelStem) != offers.end()) continue;
    evidence.Doubt(
        fmt::format("the label {} is {}, but the node advertises no {}", key, Quoted(value), stem));
  }
}

}  // namespace

bool AdvertisesGpus(const NodeObject& object) {
  return !ReadAdvertised(object).empty() ||
         std::ranges::any_of(object.bad_quantities,
                             [](const auto& entry) { return IsGpuResource(entry.first); });
}

std::vector<Offer> ReadOffers(Evidence& evidence, const Hardware& hardware) {
  const Advertised advertised = DropUnusable(ReadAdvertised(evidence.object()), evidence);
  std::vector<Offer> offers;
  for (const auto& [name, amounts] : advertised) {
    Offer offer{.pool = {.resource = name, .allocatable = static_cast<int>(amounts.allocatable)},
                .capacity = static_cast<int>(amounts.capacity)};
    ReadResourceName(offer);
    Declared declared = ReadDeclared(offer, advertised, hardware, evidence);
    const Sharing stated_sharing = declared.sharing;
    if (advertised.size() == 1 && !offer.is_mig() && hardware.count > 0) {
      declared.devices = hardware.count;
      PresumeTimeSlicing(hardware, declared, offer, evidence);
    }
    CountDevices(declared, offer, evidence);
    SetContainerLimit(stated_sharing, offer, evidence);
    offers.push_back(std::move(offer));
  }
  CheckLabelledProfiles(offers, evidence);
  return offers;
}

void AddSurplus(Evidence& evidence, Node& node) {
  Advertised advertised = ReadAdvertised(evidence.object());
  for (Pool& pool : node.pools) {
    pool.allocatable = BoundedUnits(advertised.at(pool.resource).allocatable);
    advertised.erase(pool.resource);
  }
  for (const auto& [name, amounts] : advertised) {
    if (amounts.allocatable == 0) continue;
    node.pools.push_back({.resource = name, .allocatable = BoundedUnits(amounts.allocatable)});
  }
  for (const Pool& pool : node.pools) {
    if (!pool.has_surplus()) continue;
    evidence.Doubt(fmt::format(
        "no known GPU is behind {} of the {} allocatable {}; pods that request it are still placed "
        "here, if no other node has room",
        pool.allocatable - pool.units_of_devices(), pool.allocatable, pool.resource));
  }
}

}  // namespace slicepack::discovery
