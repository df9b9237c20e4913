#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "formats/codec/messages.h"
#include "formats/discovery/steps.h"
#include "model/gpu/mig_layout.h"

namespace slicepack::discovery {
namespace {

class CardBuilder {
 public:
  CardBuilder(const Hardware& hardware, std::vector<Offer> offers, const Settings& settings,
              Evidence& evidence, Node& node)
      : hardware_(hardware), settings_(settings), evidence_(evidence), node_(node) {
    for (Offer& offer : offers) (offer.is_mig() ? sliced_ : whole_).push_back(std::move(offer));
  }

  void Build() {
    MeasureSlices();
    if (CountCoversSlices() && fewest_sliced_ + WholeCards() > hardware_.count) DropStale();
    if (!sliced_.empty()) DropPhantoms();
    AddSlicedCards();
    AddWholeCards();
    CheckCount();
    while (GpuCount() < hardware_.count) AddGpu(NextCard());
  }

 private:
  int GpuCount() const { return static_cast<int>(node_.gpus.size()); }

  int WholeCards() const {
    int cards = 0;
    for (const Offer& offer : whole_) cards += offer.devices;
    return cards;
  }

  // Whether the count includes the sliced cards. It does not if it is of a model without MIG.
  bool CountCoversSlices() const {
    const GpuModel* model = hardware_.card.model;
    return hardware_.count > 0 && (model == nullptr || !model->mig.empty());
  }

  Card CardOf(const Offer& offer) const {
    if (offer.product.empty()) return hardware_.card;
    Card named = CardOfProduct(offer.product, settings_.catalog);
    const Gpu& labelled = hardware_.card.gpu;
    const bool same = named.gpu.model == labelled.model ||
                      (named.model == nullptr && labelled.name.Covers(named.gpu.name));
    return same ? hardware_.card : named;
  }

  // The labels describe only as many cards as they count.
  Gpu NextCard() const {
    if (node_.gpus.size() < hardware_.listed.size()) return hardware_.listed[node_.gpus.size()];
    const int described = GpuCount() - (CountCoversSlices() ? 0 : sliced_cards_);
    const bool beyond = hardware_.count > 0 && described >= hardware_.count;
    return beyond && !hardware_.count_is_complete ? Gpu() : hardware_.card.gpu;
  }

  void MeasureSlices() {
    const Card card = sliced_.empty() ? Card() : CardOf(sliced_.front());
    slicing_ = ReadSlicing(sliced_, card, settings_.catalog, evidence_);
    const std::optional<int> fewest = FewestCards(slicing_.groups, slicing_.compute_slices);
    fewest_sliced_ = fewest.value_or(0);
    if (fewest) return;
    evidence_.Doubt(fmt::format("the MIG slices would fill more than {} GPUs", kMaxGpusPerNode));
    sliced_.clear();
    slicing_.groups.clear();
  }

  // After cards are partitioned anew, the kubelet keeps the old capacity for a few minutes.
  void DropStale() {
    const auto is_dead = [](const Offer& offer) { return offer.pool.allocatable == 0; };
    if (std::ranges::all_of(whole_, is_dead) && std::ranges::all_of(sliced_, is_dead)) return;
    std::erase_if(whole_, is_dead);
    if (std::erase_if(sliced_, is_dead) != 0) MeasureSlices();
  }

  // How many whole cards the slices leave, and how that is known.
  std::pair<int, std::string> RoomBesideSlices() const {
    if (evidence_.Label(kReplicasLabel) == "0") {
      return {0, fmt::format("{} is 0, so every GPU is in MIG mode", kReplicasLabel)};
    }
    if (CountCoversSlices()) {
      return {std::max(hardware_.count - fewest_sliced_, 0),
              fmt::format("MIG slices fill {} and {} gives {}", Counted(fewest_sliced_, "GPU"),
                          hardware_.count_source, hardware_.count)};
    }
    if (hardware_.count == 0 && WholeCards() == fewest_sliced_ && whole_.front().product.empty()) {
      return {0, fmt::format("MIG slices fill as many GPUs, and without the label {} these are "
                             "presumed to be the same ones",
                             kCountLabel)};
    }
    return {WholeCards(), ""};
  }

  // A card in MIG mode cannot be used whole, though a plugin may still advertise it.
  void DropPhantoms() {
    auto [room, reason] = RoomBesideSlices();
    for (Offer& offer : whole_) {
      if (offer.devices > room) {
        evidence_.Doubt(fmt::format("{} is {}, but {}; leaving out {}", offer.pool.resource,
                                    offer.capacity, reason, Counted(offer.devices - room, "GPU")));
        offer.devices = room;
      }
      room -= offer.devices;
    }
    std::erase_if(whole_, [](const Offer& offer) { return offer.devices == 0; });
  }

  int AddGpu(Gpu gpu) {
    if (gpu.id.empty()) gpu.id = std::to_string(GpuCount());
    node_.gpus.push_back(std::move(gpu));
    return GpuCount() - 1;
  }

  int AddPool(const Offer& offer) {
    Pool& pool = node_.pools.emplace_back(offer.pool);
    pool.allocatable = static_cast<int>(std::min<int64_t>(
        {pool.allocatable, offer.capacity, int64_t{offer.devices} * pool.replicas}));
    return static_cast<int>(node_.pools.size()) - 1;
  }

  // Every counted card that is not offered whole is in MIG mode.
  MigLayout PresumeLayout() const {
    const int counted = CountCoversSlices() ? hardware_.count - WholeCards() : 0;
    for (const int cards : {std::max(counted, fewest_sliced_), fewest_sliced_}) {
      if (auto layout = LayOutSlices(slicing_.groups, slicing_.compute_slices, cards)) {
        return *std::move(layout);
      }
    }
    return {};
  }

  // The pools of slices come first, so a group's index is its pool's.
  void AddSlicedCards() {
    if (sliced_.empty()) return;
    for (const Offer& offer : sliced_) AddPool(offer);
    for (const std::vector<PlacedSlice>& slices : PresumeLayout()) {
      const int gpu = AddGpu(slicing_.card.gpu);
      for (size_t i = 0; i < slices.size(); ++i) {
        const MigProfile& profile = slicing_.groups[slices[i].group].profile;
        AddDevice({.id = fmt::format("{}:{}", gpu, i),
                   .gpu = gpu,
                   .pool = slices[i].group,
                   .profile = profile.name,
                   .part_of_gpu = kWholeGpu * profile.compute_slices / slicing_.compute_slices,
                   .usable_mib = profile.usable_mib},
                  settings_, node_);
      }
    }
    sliced_cards_ = GpuCount();
  }

  void AddWholeCards() {
    if (whole_.size() > 1) {
      evidence_.Doubt(fmt::format("nothing says which GPUs are behind {} and which behind {}",
                                  whole_[0].pool.resource, whole_[1].pool.resource));
    }
    for (const Offer& offer : whole_) {
      const int pool = AddPool(offer);
      for (int i = 0; i < offer.devices; ++i) {
        const int gpu = AddGpu(offer.product.empty() ? NextCard() : CardOf(offer).gpu);
        AddDevice({.id = node_.gpus[gpu].id,
                   .gpu = gpu,
                   .pool = pool,
                   .usable_mib = UsableMemory(node_.gpus[gpu], settings_, evidence_)},
                  settings_, node_);
      }
    }
  }

  void CheckCount() {
    if (hardware_.count == 0 || node_.gpus.empty() || GpuCount() == hardware_.count) return;
    const bool partial = GpuCount() > hardware_.count && !hardware_.count_is_complete;
    evidence_.Doubt(fmt::format(
        "{} gives {}, but the advertised resources amount to {}{}", hardware_.count_source,
        Counted(hardware_.count, "GPU"), GpuCount(),
        partial ? "; the node may have several models, of which the labels describe one" : ""));
  }

  const Hardware& hardware_;
  const Settings& settings_;
  Evidence& evidence_;
  Node& node_;
  std::vector<Offer> whole_;
  std::vector<Offer> sliced_;
  Slicing slicing_;
  int fewest_sliced_ = 0;  // The fewest cards that hold the slices.
  int sliced_cards_ = 0;   // The cards that they were laid on.
};

}  // namespace

void AddCards(const Hardware& hardware, std::vector<Offer> offers, const Settings& settings,
              Evidence& evidence, Node& node) {
  CardBuilder(hardware, std::move(offers), settings, evidence, node).Build();
}

Mib UsableMemory(const Gpu& gpu, const Settings& settings, Evidence& evidence) {
  if (gpu.memory_mib == 0) return 0;
  if (gpu.memory_mib <= settings.memory_reserve_mib) {
    evidence.Warn("the setting memoryReserve takes all the memory of these GPUs",
                  "lower memoryReserve in the settings");
  }
  return gpu.UsableMib(settings.memory_reserve_mib);
}

void AddDevice(Device device, const Settings& settings, Node& node) {
  const Pool& pool = node.pools[device.pool];
  const bool shares = pool.sharing != Sharing::kNone || pool.replicas > 1;
  device.max_clients = shares ? pool.replicas : settings.max_clients_per_gpu;
  node.AddDevice(std::move(device));
}

}  // namespace slicepack::discovery
