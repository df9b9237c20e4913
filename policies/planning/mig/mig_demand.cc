#include "policies/planning/mig/mig_demand.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "model/gpu/mig_layout.h"
#include "policies/fit/fit.h"
#include "policies/planning/mig/layout_choice.h"

namespace slicepack {
namespace {

// A card's slots are its model's profiles, and then the whole card.
std::string SlotName(const GpuModel& model, size_t slot) {
  return slot < model.mig.size() ? model.mig[slot].name : kWholeCard;
}

Mib SlotMemory(const GpuModel& model, size_t slot) {
  return slot < model.mig.size() ? model.mig[slot].usable_mib : model.memory_mib;
}

bool CanUseSlot(const GpuRequest& request, const Node& node, const GpuModel& model, size_t slot) {
  const std::string profile = SlotName(model, slot);
  if (request.memory_mib > SlotMemory(model, slot)) return false;
  if (request.is_plugin()) {
    const std::string resource = profile.empty() ? "nvidia.com/gpu" : MigResource(profile);
    const std::string& asked = request.plugin[0].resource;
    return node.takes_plugin_pods &&
           (asked == resource || (asked == resource + ".shared" && node.FindPool(asked) >= 0));
  }
  // A slice with the media engines is one of a kind, so it is cut only for a pod that names it.
  if (request.mig == kAnyProfile && profile.find('+') != std::string::npos) return false;
  if (!request.AcceptsProfileOf({.profile = profile})) return false;
  return node.pinning == Pinning::kAllowed ? profile.empty() || node.has_inventory
                                           : profile.empty() && node.pinning == Pinning::kMig;
}

// Of a whole card, a pod takes one over the number that fit it.
double SlotsEach(const GpuRequest& request, const GpuModel& model) {
  if (request.is_plugin()) return request.plugin[0].units;
  const Load load = request.PinnedLoad({.usable_mib = model.memory_mib});
  return request.count / std::floor(kWholeGpu / static_cast<double>(load.milli));
}

class CutProposer {
 public:
  CutProposer(std::span<const IdleCard> cards, std::span<const WantedPods> wanted,
              const CutRules& rules)
      : cards_(cards), wanted_(wanted), rules_(rules) {}

  std::vector<Cut> Run() {
    FormGroups();
    LayoutProblem problem;
    for (Group& group : groups_) problem.groups.push_back(ListLayouts(group));
    AddNeeds(problem);
    const std::vector<std::vector<int>> chosen = ChooseLayouts(std::move(problem));
    std::vector<Cut> cuts(cards_.size());
    for (size_t g = 0; g < groups_.size(); ++g) Deal(groups_[g], chosen[g], cuts);
    return cuts;
  }

 private:
  struct Group {
    const GpuModel* model = nullptr;
    std::vector<std::vector<int>> slots;  // That each class of pods can use.
    std::vector<size_t> cards;
    std::vector<Cut> layouts;
  };

  std::vector<std::vector<int>> UsableSlots(const IdleCard& card, const GpuModel& model) const {
    const auto& [node, usage] = std::tie(card.state->node, card.state->usage);
    std::vector<std::vector<int>> slots(wanted_.size());
    for (size_t c = 0; c < wanted_.size(); ++c) {
      const Pod& pod = *wanted_[c].example;
      const bool is_admitted = pod.request_error.empty() && CheckTaints(node, pod).fits();
      if (!is_admitted || !CheckHostFit(node, usage, pod).fits() ||
          !pod.gpu.Accepts(node.gpus[card.gpu])) {
        continue;
      }
      for (size_t slot = 0; slot <= model.mig.size(); ++slot) {
        if (CanUseSlot(pod.gpu, node, model, slot)) slots[c].push_back(static_cast<int>(slot));
      }
    }
    return slots;
  }

  void FormGroups() {
    std::map<std::pair<std::string, std::vector<std::vector<int>>>, size_t> indexes;
    const auto card_of = [&](size_t i) -> const Gpu& {
      return cards_[i].state->node.gpus[cards_[i].gpu];
    };
    size_t index = 0;
    for (size_t i = 0; i < cards_.size(); ++i) {
      if (i == 0 || cards_[i].state != cards_[i - 1].state ||
          card_of(i).name != card_of(i - 1).name) {
        const GpuModel& model = *MigModelOf(card_of(i), rules_);
        const auto entry =
            indexes.try_emplace({model.name, UsableSlots(cards_[i], model)}, groups_.size()).first;
        index = entry->second;
        if (index == groups_.size()) groups_.push_back({&model, entry->first.second});
      }
      groups_[index].cards.push_back(i);
    }
  }

  // The present ones, and those of the profiles that are wanted.
  LayoutProblem::Group ListLayouts(Group& group) const {
    const GpuModel& model = *group.model;
    std::map<Cut, int> cards;
    for (const size_t card : group.cards) ++cards[cards_[card].cut];
    std::set<size_t> used;
    for (const std::vector<int>& slots : group.slots) used.insert(slots.begin(), slots.end());
    if (used.erase(model.mig.size()) > 0) cards.try_emplace({{kWholeCard, 1}});
    std::vector<MigProfile> profiles;
    profiles.reserve(used.size());
    for (const size_t slot : used) profiles.push_back(model.mig[slot]);
    for (const std::vector<PlacedSlice>& slices : MaximalLayouts(profiles, model.ComputeSlices())) {
      Cut cut;
      for (const PlacedSlice& slice : slices) ++cut[profiles[slice.group].name];
      cards.try_emplace(std::move(cut));
    }

    LayoutProblem::Group listed;
    for (const auto& entry : cards) {
      // A layout can be full, and yet have only some of the slices of another.
      const auto has_more = [&](const auto& other) {
        return &other != &entry && std::ranges::all_of(entry.first, [&](const auto& slices) {
          const auto same = other.first.find(slices.first);
          return same != other.first.end() && same->second >= slices.second;
        });
      };
      if (entry.second == 0 && std::ranges::any_of(cards, has_more)) continue;
      std::vector<int>& slots = listed.layouts.emplace_back();
      for (size_t slot = 0; slot <= model.mig.size(); ++slot) {
        const auto count = entry.first.find(SlotName(model, slot));
        slots.push_back(count == entry.first.end() ? 0 : count->second);
      }
      listed.cards.push_back(entry.second);
      group.layouts.push_back(entry.first);
    }
    return listed;
  }

  void AddNeeds(LayoutProblem& problem) const {
    using Slots = std::vector<std::tuple<Mib, int, int>>;  // Size, group and index.
    std::map<std::pair<double, Slots>, int> pods;
    for (size_t c = 0; c < wanted_.size(); ++c) {
      Slots slots;
      for (size_t g = 0; g < groups_.size(); ++g) {
        for (const int slot : groups_[g].slots[c]) {
          slots.emplace_back(SlotMemory(*groups_[g].model, slot), g, slot);
        }
      }
      if (slots.empty()) continue;
      std::ranges::sort(slots);
      const double each = SlotsEach(wanted_[c].example->gpu, *groups_[std::get<1>(slots[0])].model);
      pods[{each, std::move(slots)}] += wanted_[c].count;
    }
    for (const auto& [key, count] : pods) {
      LayoutProblem::Need& need = problem.needs.emplace_back();
      need.pods = count;
      need.slots_each = key.first;
      for (const auto& [size, group, index] : key.second) need.slots.push_back({group, index});
    }
  }

  // The last cards keep their layouts, so that the changes are on few nodes.
  void Deal(const Group& group, std::vector<int> counts, std::vector<Cut>& cuts) const {
    std::vector<size_t> changed;
    for (auto card = group.cards.rbegin(); card != group.cards.rend(); ++card) {
      cuts[*card] = cards_[*card].cut;
      int& count = counts[std::ranges::find(group.layouts, cuts[*card]) - group.layouts.begin()];
      if (count > 0) {
        --count;
      } else {
        changed.push_back(*card);
      }
    }
    for (size_t layout = 0; layout < counts.size(); ++layout) {
      for (int i = 0; i < counts[layout]; ++i, changed.pop_back())
        cuts[changed.back()] = group.layouts[layout];
    }
  }

  std::span<const IdleCard> cards_;
  std::span<const WantedPods> wanted_;
  const CutRules& rules_;
  std::vector<Group> groups_;
};

}  // namespace

std::vector<Cut> ProposeCuts(std::span<const IdleCard> cards, std::span<const WantedPods> wanted,
                             const CutRules& rules) {
  return CutProposer(cards, wanted, rules).Run();
}

}  // namespace slicepack
