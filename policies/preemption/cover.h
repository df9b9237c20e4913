// The arithmetic of choosing victims: which cheap items add up to enough of several things at once.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace slicepack {

// What evicting a set of pods costs. The least wins, and the fields are in order of importance.
struct Harm {
  int64_t top_priority = std::numeric_limits<int64_t>::min();
  int64_t milli = 0;                                  // Thousandths of GPUs, on all nodes.
  int64_t age = std::numeric_limits<int64_t>::min();  // Of the oldest: its start, negated.
  int64_t victims = 0;

  void Add(const Harm& other);
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees a 0 in a defaulted operator.
  std::strong_ordering operator<=>(const Harm&) const = default;
};

// Evictions that count against one budget.
struct BudgetUse {
  int budget = 0;  // Index into Cover::allowed.
  int evictions = 0;

  bool operator==(const BudgetUse&) const = default;
};

struct CoverItem {
  Harm harm;
  std::span<const BudgetUse> uses;  // No two are of the same budget.
  bool is_forced = false;
  std::vector<int64_t> gives;  // Towards each of Cover::needs.
};

struct Cover {
  std::vector<int64_t> needs;  // Each above 0.
  std::vector<CoverItem> items;
  std::vector<int> allowed;  // The evictions that each budget allows.
  // Harm that is done whichever items are taken. It is part of the answer's.
  Harm sunk;
  // The harm of an answer that is known already. A set that cannot beat it is not improved.
  std::optional<Harm> rival;
};

struct CoverChoice {
  Harm harm;
  std::vector<int> items;  // Indexes, those of forced items included.
};

// The items that meet every need with least harm; empty if none do. The search is exact but for a
// bound on its work. It takes the number of items that it looks at from `effort`, and hurries once
// that is used up. It may then miss the best set, but what it returns still has no item to spare.
std::optional<CoverChoice> SolveCover(const Cover& cover, int64_t& effort);

}  // namespace slicepack
