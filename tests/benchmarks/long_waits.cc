// What reserving does for large pods in a replay. docs/benchmarks.md has the method.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/simulations/engine/mixed_load.h"

namespace slicepack {
namespace {

TEST(LongWaits, ReservingForLargePods) {
  constexpr uint64_t kFirstSeed = 101;
  const struct {
    MixedLoad load;
    int seeds;
  } cases[] = {
      {{.nodes = 4}, 5},
      {{.nodes = 8}, 5},
      {{.nodes = 16}, 3},
      {{.nodes = 50}, 1},
      {{.nodes = 200, .lifetimes = 40}, 1},
      {{.nodes = 8, .large_part = 0.03}, 5},
      {{.nodes = 8, .large_part = 0.3}, 5},
      {{.nodes = 8, .has_fractions = true}, 3},
      {{.nodes = 8, .mean_life_s = 120, .large_life_s = 360}, 5},
      {{.nodes = 8, .mean_life_s = 7200, .large_life_s = 21600}, 5},
      {{.nodes = 8, .is_heavy_tailed = true}, 5},
      {{.nodes = 50, .is_heavy_tailed = true}, 1},
  };
  for (const auto& [load, seeds] : cases) {
    const MixedComparison found = CompareReserving(load, kFirstSeed, seeds);
    fmt::print(
        "{:3} nodes, {:3.0f} min{}{}, {:2.0f}% large: p95 {:.0f} to {:.0f} min ({:.1f} times), "
        "allocated {:.1f}% to {:.1f}%, mean wait {:.1f} to {:.1f} min\n",
        load.nodes, load.mean_life_s / 60, load.is_heavy_tailed ? ", heavy-tailed" : "",
        load.has_fractions ? ", fractions" : "", 100 * load.large_part,
        found.without.large_p95_s / 60, found.with.large_p95_s / 60, found.cut(),
        found.without.allocated_percent, found.with.allocated_percent,
        found.without.mean_wait_s / 60, found.with.mean_wait_s / 60);
    EXPECT_EQ(found.with.never_started, 0);
  }
}

}  // namespace
}  // namespace slicepack
