#include "policies/ranking.h"

#include <algorithm>
#include <cmath>

namespace slicepack {

std::vector<int> ScoresByRank(std::span<const double> costs, size_t winner) {
  std::vector<double> levels;
  for (const double cost : costs) {
    if (std::isfinite(cost)) levels.push_back(cost);
  }
  std::ranges::sort(levels);
  levels.erase(std::unique(levels.begin(), levels.end()), levels.end());

  constexpr size_t kSteps = kTopScore - 1;
  std::vector<int> scores(costs.size());
  for (size_t i = 0; i < costs.size(); ++i) {
    if (!std::isfinite(costs[i])) continue;
    const auto rank =
        static_cast<size_t>(std::ranges::lower_bound(levels, costs[i]) - levels.begin());
    scores[i] = i == winner ? kTopScore : static_cast<int>(kSteps - rank * kSteps / levels.size());
  }
  return scores;
}

}  // namespace slicepack
