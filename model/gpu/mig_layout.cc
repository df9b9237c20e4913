#include "model/gpu/mig_layout.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <tuple>

#include "model/util/error.h"

namespace slicepack {
namespace {

struct Occupancy {
  uint32_t memory = 0;  // A bit for each memory slice.
  int compute = 0;
};

std::vector<int> HardestFirst(const std::vector<SliceGroup>& groups) {
  std::vector<int> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int group) {
    const MigProfile& profile = groups[group].profile;
    return std::tuple(-profile.memory_slices, -profile.compute_slices, profile.max_per_gpu, group);
  });
  return order;
}

std::vector<int> EmptiestFirst(const std::vector<Occupancy>& cards) {
  std::vector<int> order(cards.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int card) { return std::tuple(cards[card].compute, card); });
  return order;
}

int CountOf(const std::string& profile, const std::vector<PlacedSlice>& card,
            const std::vector<SliceGroup>& groups) {
  return static_cast<int>(std::ranges::count(
      card, profile, [&](const PlacedSlice& slice) { return groups[slice.group].profile.name; }));
}

uint32_t MemoryRange(const MigProfile& profile, int start) {
  return ((uint32_t{1} << profile.memory_slices) - 1) << start;
}

class LayoutEnumerator {
 public:
  LayoutEnumerator(const std::vector<MigProfile>& profiles, int compute_slices)
      : profiles_(profiles), compute_slices_(compute_slices) {}

  MigLayout Run() {
    Extend({});
    return std::move(found_);
  }

 private:
  static constexpr int kMostSteps = 1'000'000;

  // Slices are added by ascending start, so that each arrangement is reached once.
  void Extend(Occupancy used) {
    if (++steps_ > kMostSteps) throw Error("the catalog's MIG profiles have too many layouts");
    bool is_maximal = true;
    for (int group = 0; group < std::ssize(profiles_); ++group) {
      const MigProfile& profile = profiles_[group];
      if (used.compute + profile.compute_slices > compute_slices_ ||
          std::ranges::count(card_, group, &PlacedSlice::group) >= profile.max_per_gpu) {
        continue;
      }
      for (const int start : profile.starts) {
        const uint32_t range = MemoryRange(profile, start);
        if ((used.memory & range) != 0) continue;
        is_maximal = false;
        if (!card_.empty() && start < card_.back().start) continue;
        card_.push_back({group, start});
        Extend({used.memory | range, used.compute + profile.compute_slices});
        card_.pop_back();
      }
    }
    if (is_maximal && !card_.empty()) found_.push_back(card_);
  }

  const std::vector<MigProfile>& profiles_;
  int compute_slices_;
  int steps_ = 0;
  std::vector<PlacedSlice> card_;
  MigLayout found_;
};

}  // namespace

MigLayout MaximalLayouts(const std::vector<MigProfile>& profiles, int compute_slices) {
  return LayoutEnumerator(profiles, compute_slices).Run();
}

std::string MigResource(std::string_view profile) {
  std::string resource = "nvidia.com/mig-" + std::string(profile);
  std::ranges::replace(resource, '+', '.');
  return resource;
}

// A card of 7 compute slices has 8 of memory, and small profiles cannot use the last. So each
// profile takes its highest start on every card before any lower one: that wastes the least.
std::optional<MigLayout> LayOutSlices(const std::vector<SliceGroup>& groups, int compute_slices,
                                      int cards) {
  MigLayout layout(cards);
  std::vector<Occupancy> used(cards);
  for (const int group : HardestFirst(groups)) {
    const MigProfile& profile = groups[group].profile;
    int left = groups[group].count;
    for (auto start = profile.starts.rbegin(); start != profile.starts.rend(); ++start) {
      const uint32_t range = MemoryRange(profile, *start);
      for (const int card : EmptiestFirst(used)) {
        if (left == 0 || (used[card].memory & range) != 0 ||
            used[card].compute + profile.compute_slices > compute_slices ||
            CountOf(profile.name, layout[card], groups) >= profile.max_per_gpu) {
          continue;
        }
        used[card].memory |= range;
        used[card].compute += profile.compute_slices;
        layout[card].push_back({.group = group, .start = *start});
        --left;
      }
    }
    if (left > 0) return std::nullopt;
  }
  for (auto& slices : layout) std::ranges::sort(slices, {}, &PlacedSlice::start);
  return layout;
}

std::optional<int> FewestCards(const std::vector<SliceGroup>& groups, int compute_slices) {
  int64_t compute = 0;
  for (const SliceGroup& group : groups) {
    compute += int64_t{group.count} * group.profile.compute_slices;
  }
  for (int cards = 0; cards <= kMaxGpusPerNode; ++cards) {
    if (int64_t{cards} * compute_slices < compute) continue;
    if (LayOutSlices(groups, compute_slices, cards)) return cards;
  }
  return std::nullopt;
}

}  // namespace slicepack
