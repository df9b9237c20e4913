// The search on one node, as the search among many calls it.
#pragma once

#include <cstdint>
#include <optional>

#include "policies/preemption/victim_roll.h"
#include "policies/preemption/victims.h"

namespace slicepack {

// What one search, on one node or on many, may spend on better sets than the first. See SolveCover.
inline constexpr int64_t kVictimSearchEffort = 100'000;

// If no set here does less harm than `rival`, any set that will do may be returned.
std::optional<Preemption> FindVictimsOnNode(const NodeState& state, VictimRoll& roll,
                                            const std::optional<Harm>& rival, int64_t& effort);

}  // namespace slicepack
