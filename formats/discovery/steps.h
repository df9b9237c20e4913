// Private to discovery: the steps that discovery.h lists, and the shapes of MIG slices.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/discovery/evidence.h"
#include "formats/settings/catalog.h"
#include "formats/settings/settings.h"
#include "model/gpu/mig_layout.h"
#include "model/node.h"

namespace slicepack::discovery {

// hardware.cc: what a node's labels and annotations say of its physical cards.

// A kind of card. All empty if nothing is known.
struct Card {
  Gpu gpu;                          // Without an id.
  const GpuModel* model = nullptr;  // Null if the catalog lacks it.
};

struct Hardware {
  bool present = false;  // Whether anything says that the node has an NVIDIA GPU.
  Card card;
  int count = 0;             // 0 if unknown.
  std::string count_source;  // For messages: "the label nvidia.com/gpu.count".
  // A cloud counts every card. Feature discovery counts one model's, and a node may have several.
  bool count_is_complete = false;
  bool has_no_mig = false;  // The agent says that no card is in MIG mode.

  // HAMi lists each card, and the units that it advertises for each.
  std::vector<Gpu> listed;
  int listed_replicas = 0;
};

// The card that the driver calls `product`, whether or not the catalog has it.
Card CardOfProduct(std::string_view product, const Catalog& catalog);
// A card of `model`, named with the tokens that all of the model's products share.
Card CardOfModel(const GpuModel& model);

// Each fact comes from the first of these that has it: HAMi, NVIDIA's feature discovery, GKE,
// Karpenter or EKS Auto Mode, the instance type.
Hardware ReadHardware(Evidence& evidence, const Catalog& catalog);

// offers.cc: the devices behind each GPU resource that a node advertises.

struct Offer {
  Pool pool;            // All but its list of devices. It may have more units than `capacity`.
  int capacity = 0;     // Units, healthy or not; above 0.
  int devices = 0;      // Above 0.
  std::string profile;  // Empty for whole cards.
  Mib slice_mib = 0;    // A slice's memory, if a label gives it.
  std::string product;  // The card, if the resource's name gives it.

  bool is_mig() const { return !profile.empty(); }
};

// Resources beyond this many get no devices.
inline constexpr size_t kMaxOffers = 32;

// Whether the node's status shows any amount of a GPU resource, even an absurd one.
bool AdvertisesGpus(const NodeObject& object);

// The offers are in the order of the resources' names. Where the number of devices cannot be told,
// the fewest that could be behind the units are presumed.
std::vector<Offer> ReadOffers(Evidence& evidence, const Hardware& hardware);

// Gives each pool all the units that the node advertises for it, and adds a pool with no devices
// for each resource that has none. What discovery cannot account for thus still serves plain
// requests.
void AddSurplus(Evidence& evidence, Node& node);

// mig.cc: the shapes of a node's MIG slices, and the card that they are cut from.

struct Slicing {
  Card card;
  int compute_slices = kUsualComputeSlices;  // Of one card.
  std::vector<SliceGroup> groups;            // One for each offer, in order.
};

// The catalog's row for `profile`, or else for the same profile without its suffix, such as "-me",
// which changes only the engines. Null if there is neither, or no `model`.
const MigProfile* FindProfileOrBase(const GpuModel* model, std::string_view profile);

// `offers` are all of slices. If `card` is unknown, or cannot have MIG, their profiles identify the
// model as far as they can. A profile that the catalog lacks is sized by its name.
Slicing ReadSlicing(const std::vector<Offer>& offers, const Card& card, const Catalog& catalog,
                    Evidence& evidence);

// cards.cc: reconciles what the labels say with what the node advertises.

// Fills in the GPUs, devices and pools of `node`. An offer that no card can be behind gets no pool,
// and a card that nothing offers gets no device.
void AddCards(const Hardware& hardware, std::vector<Offer> offers, const Settings& settings,
              Evidence& evidence, Node& node);

// What pods may book of a whole card; 0 if unknown.
Mib UsableMemory(const Gpu& gpu, const Settings& settings, Evidence& evidence);
// Adds `device` to `node`, with the most pods that its pool or the settings allow on it.
void AddDevice(Device device, const Settings& settings, Node& node);

// inventory_cards.cc: the agent's inventory, reconciled with what the node advertises.

enum class InventoryUse {
  kNone,            // There is none or, with a warning, it is unreadable or out of date.
  kComplete,        // It names every card that the device plugin withholds.
  kUnnamedBadCard,  // The plugin withholds more.
};

// Fills in the GPUs, devices, pools and topology of `node`, unless the answer is kNone.
InventoryUse AddInventory(const Settings& settings, Evidence& evidence, Node& node);

// unoffered.cc: for a node whose labels show GPUs, and which advertises none that slicepack knows.

void WarnOfUnofferedGpus(Evidence& evidence);

// maintenance.cc: doubts a state of the driver's upgrade that MaintenanceOf does not know.

void CheckUpgradeState(Evidence& evidence);

}  // namespace slicepack::discovery
