#include "formats/mig_layout.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <tuple>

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

}  // namespace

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
      const uint32_t range = ((uint32_t{1} << profile.memory_slices) - 1) << *start;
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
