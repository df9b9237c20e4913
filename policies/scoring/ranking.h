#pragma once

#include <compare>
#include <span>
#include <string_view>
#include <vector>

namespace slicepack {

// How well a node suits one pod. The least is the best: the lowest cost, and then the first name.
struct Standing {
  double cost = 0;
  std::string_view node;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees a 0 in a defaulted operator.
  auto operator<=>(const Standing&) const = default;
};

inline constexpr int kTopScore = 10;

// Turns costs into an extender's scores, 0 to kTopScore. That is too coarse to carry a cost, so
// `winner` alone gets the top score. The others are spread over the rest by rank, equal costs
// alike, so that packing still counts among the nodes that a user's affinity prefers. A node that
// does not fit has an infinite cost, and gets 0.
std::vector<int> ScoresByRank(std::span<const double> costs, size_t winner);

}  // namespace slicepack
