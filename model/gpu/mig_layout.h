// Finding a valid arrangement of MIG slices on cards of one model.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/gpu/gpu_model.h"

namespace slicepack {

struct SliceGroup {
  MigProfile profile;
  int count = 0;
};

struct PlacedSlice {
  int group = 0;  // Index into the groups.
  int start = 0;  // Its first memory slice.
};

// For each card, its slices by ascending start.
using MigLayout = std::vector<std::vector<PlacedSlice>>;

// Spreads the slices over `cards` cards that have `compute_slices` each, so that each is at an
// allowed start, none overlaps another, and no maximum is passed. Empty if that fails.
// It is greedy: it can miss a layout only where "+me" slices share full cards with larger ones.
std::optional<MigLayout> LayOutSlices(const std::vector<SliceGroup>& groups, int compute_slices,
                                      int cards);

// The fewest cards for which LayOutSlices succeeds; empty if kMaxGpusPerNode are too few.
std::optional<int> FewestCards(const std::vector<SliceGroup>& groups, int compute_slices);

// Every arrangement of `profiles` on one card to which no slice can be added. Those that differ
// only in where a slice starts count as different, as they do in NVIDIA's MIG user guide.
// PlacedSlice::group is an index into `profiles`. Throws Error if there are too many to list.
MigLayout MaximalLayouts(const std::vector<MigProfile>& profiles, int compute_slices);

// What NVIDIA's device plugin calls the slices of `profile`, under its mixed strategy.
std::string MigResource(std::string_view profile);

}  // namespace slicepack
