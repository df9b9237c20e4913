// The three ways in which a pod can lack room. kube-scheduler sends only the first to filter.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "tests/e2e/support/stack.h"

namespace slicepack {

enum class Shortage { kCards, kPluginUnits, kCpu };

inline constexpr std::array kShortages = {Shortage::kCards, Shortage::kPluginUnits, Shortage::kCpu};

// "pinned", "plugin" or "cpu".
std::string ShortageName(Shortage shortage);

// Nodes POOL-0, POOL-1 and so on, of 8 GPUs and 16 CPUs each.
std::vector<Json> PoolNodes(const std::string& pool, int count);

// A pod for that pool, which takes `eighths` of what is short on a node and little of the rest.
// Once evicted, it stays until the test deletes it.
Json SizedPod(const std::string& name, const std::string& pool, Shortage shortage, int eighths);

// Runs `scenario` for each shortage in turn, and deletes all pods after each.
void ForEachShortage(Stack& stack, const std::function<void(Shortage)>& scenario);

}  // namespace slicepack
