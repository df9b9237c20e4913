#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "formats/discovery/steps.h"
#include "model/util/text.h"

namespace slicepack::discovery {
namespace {

// Where several models have all the profiles, the card stays unnamed and gets the geometry and
// memory of the smallest. But variants of one model, such as the A100 and the A800, have the same
// memory and profiles, and are taken for the first of them.
Card CardOfProfiles(const std::vector<Offer>& offers, const Catalog& catalog, Evidence& evidence) {
  std::vector<std::string> names;
  const GpuModel* smallest = nullptr;
  bool are_variants = true;
  for (const GpuModel& model : catalog.models()) {
    const auto has = [&](const Offer& offer) {
      return FindProfileOrBase(&model, offer.profile) != nullptr;
    };
    if (!std::ranges::all_of(offers, has)) continue;
    names.push_back(model.name);
    if (smallest != nullptr) {
      are_variants &= model.memory_mib == smallest->memory_mib && model.mig == smallest->mig;
    }
    if (smallest == nullptr || model.memory_mib < smallest->memory_mib) smallest = &model;
  }
  if (smallest == nullptr) return {};
  evidence.Warn(fmt::format("no label names the GPUs that are in MIG mode; their profiles fit {}",
                            fmt::join(names, " or ")));
  if (are_variants) return CardOfModel(*smallest);
  return {.gpu = {.memory_mib = smallest->memory_mib}, .model = smallest};
}

// "3g.20gb" and "3c.4g.20gb" take 3 compute slices, anywhere on the card.
MigProfile ProfileByName(const std::string& name, int card_slices) {
  const auto stated = ParseInteger(name.substr(0, name.find_first_not_of("0123456789")));
  const int slices = static_cast<int>(std::clamp<int64_t>(stated.value_or(1), 1, card_slices));
  MigProfile profile{.name = name,
                     .compute_slices = slices,
                     .memory_slices = slices,
                     .max_per_gpu = card_slices / slices};
  for (int start = 0; start + slices <= card_slices; ++start) profile.starts.push_back(start);
  return profile;
}

MigProfile ReadProfile(const Offer& offer, const Slicing& slicing, Evidence& evidence) {
  const MigProfile* known = FindProfileOrBase(slicing.card.model, offer.profile);
  if (known == nullptr) {
    const std::string& card = slicing.card.gpu.model;
    evidence.Warn(
        fmt::format("the catalog has no MIG profile {} for {}, so the number of cards may be wrong",
                    Quoted(offer.profile), card.empty() ? "these GPUs" : card));
  }
  MigProfile profile =
      known == nullptr ? ProfileByName(offer.profile, slicing.compute_slices) : *known;
  profile.name = offer.profile;
  if (offer.slice_mib != 0) profile.usable_mib = offer.slice_mib;
  return profile;
}

}  // namespace

const MigProfile* FindProfileOrBase(const GpuModel* model, std::string_view profile) {
  if (model == nullptr) return nullptr;
  if (const MigProfile* exact = model->FindProfile(profile)) return exact;
  return model->FindProfile(profile.substr(0, profile.find_first_of("+-")));
}

Slicing ReadSlicing(const std::vector<Offer>& offers, const Card& card, const Catalog& catalog,
                    Evidence& evidence) {
  Slicing slicing{.card = card};
  if (offers.empty()) return slicing;
  if (card.gpu.model.empty() || (card.model != nullptr && card.model->mig.empty())) {
    slicing.card = CardOfProfiles(offers, catalog, evidence);
  }
  if (slicing.card.model != nullptr) slicing.compute_slices = slicing.card.model->ComputeSlices();
  for (const Offer& offer : offers) {
    slicing.groups.push_back({ReadProfile(offer, slicing, evidence), offer.devices});
  }
  return slicing;
}

}  // namespace slicepack::discovery
