#include "policies/fit/fit.h"

#include <algorithm>
#include <functional>

namespace slicepack {

Fit CheckHostFit(const Node& node, const Usage& usage, const Pod& pod) {
  if (!pod.node_selector.is_empty() && !pod.node_selector.Matches(node)) {
    return {Reason::kNodeSelector};
  }
  Fit farthest;
  int resource = -1;
  const auto check = [&](int64_t wanted, int64_t used, int64_t total, Reason exhausted) {
    ++resource;
    if (wanted == 0 || used + wanted <= total) return;
    const Reason reason = wanted > total ? Reason::kNodeTooSmall : exhausted;
    if (Rank(reason) < Rank(farthest.reason)) farthest = {.reason = reason, .resource = resource};
  };
  const Resources& wanted = pod.resources;
  const Resources& used = usage.host();
  const Resources& total = node.allocatable;
  check(wanted.cpu_milli, used.cpu_milli, total.cpu_milli, Reason::kCpuExhausted);
  check(wanted.memory_bytes, used.memory_bytes, total.memory_bytes, Reason::kHostMemoryExhausted);
  check(wanted.pods, used.pods, total.pods, Reason::kPodsExhausted);
  for (const auto& [name, amount] : wanted.other) {
    check(amount, used.Other(name), total.Other(name), Reason::kResourceExhausted);
  }
  return farthest;
}

bool HasHostRoom(const Node& node, const Usage& usage, const PodCore& pod) {
  const auto has = [&](const auto& amount_in) {
    const int64_t wanted = std::invoke(amount_in, pod.resources);
    const int64_t total = std::invoke(amount_in, node.allocatable);
    return wanted == 0 || wanted > total || std::invoke(amount_in, usage.host()) + wanted <= total;
  };
  return has(&Resources::cpu_milli) && has(&Resources::memory_bytes) && has(&Resources::pods) &&
         std::ranges::all_of(pod.resources.other, [&](const auto& entry) {
           return has([&](const Resources& resources) { return resources.Other(entry.first); });
         });
}

}  // namespace slicepack
