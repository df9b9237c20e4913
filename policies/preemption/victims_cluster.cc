// The search among many nodes: a quick lower bound on each one's harm, then the best first.
#include <algorithm>

#include "policies/fit/fit.h"
#include "policies/preemption/victims.h"

namespace slicepack {
namespace {

constexpr int kEnoughNodes = 100;

// No set that frees `lack` among these tenants of one device does less harm. Empty if none frees
// it.
std::optional<Harm> LeastHarmOnDevice(std::span<const Tenancy> tenants, const Load& lack,
                                      const Pod& pod) {
  const auto is_met = [&](const Load& freed) {
    return freed.milli >= lack.milli && freed.clients >= lack.clients &&
           freed.memory_mib >= lack.memory_mib;
  };
  Harm least;
  Load freed;
  Load largest{1, 1, 1};
  for (const Tenancy& tenant : tenants) {
    if (!MayDisplace(pod, tenant.priority) ||
        (is_met(freed) && tenant.priority > least.top_priority))
      break;
    if (!is_met(freed)) {
      freed.Add(tenant.load);
      least.top_priority = tenant.priority;
      // Within one priority they come youngest first.
      least.age = tenant.priority == tenants[0].priority ? -tenant.started_s : Harm().age;
    }
    largest = {std::max(largest.milli, tenant.load.milli),
               std::max(largest.clients, tenant.load.clients),
               std::max(largest.memory_mib, tenant.load.memory_mib)};
  }
  if (!is_met(freed)) return std::nullopt;
  const auto needed = [&](auto Load::*amount) {
    return static_cast<int>((lack.*amount + largest.*amount - 1) / largest.*amount);
  };
  least.victims =
      std::max({0, needed(&Load::milli), needed(&Load::clients), needed(&Load::memory_mib)});
  return least;
}

std::optional<Harm> LeastHarm(const NodeState& state, const Pod& pod,
                              std::vector<Harm>& by_device) {
  const Node& node = state.node;
  const auto is_lower = [&](const Tenancy& tenant) { return MayDisplace(pod, tenant.priority); };
  if (std::ranges::none_of(state.tenancies, is_lower)) return std::nullopt;
  if (state.unsettled > 0) return Harm();
  const bool is_presumed =
      std::ranges::any_of(state.usage.pools(), [](const PoolUse& use) { return use.units > 0; });
  if (!pod.gpu.is_pinned() || is_presumed || state.usage.has_pods_anywhere()) {
    return Harm{std::ranges::min(state.tenancies, {}, &Tenancy::priority).priority, 1};
  }
  by_device.clear();
  auto next = std::ranges::lower_bound(state.tenancies, 0, {}, &Tenancy::device);
  for (int device = 0; device < std::ssize(node.devices); ++device) {
    const auto first = next;
    while (next != state.tenancies.end() && next->device == device) ++next;
    const Load lack = Shortfall(node, state.usage, pod, device,
                                pod.gpu.PinnedLoad(state.usage.DeviceLike(node, device)));
    if (const auto least = LeastHarmOnDevice({first, next}, lack, pod)) by_device.push_back(*least);
  }
  if (std::ssize(by_device) < pod.gpu.count) return std::nullopt;
  // Any `count` devices include one that is at least this dear.
  const auto dearest = by_device.begin() + pod.gpu.count - 1;
  std::nth_element(by_device.begin(), dearest, by_device.end());
  return *dearest;
}

}  // namespace

std::optional<Preemption> FindVictims(std::span<const NodeState* const> nodes, const Pod& pod,
                                      const VictimRules& rules) {
  if (!pod.may_preempt) return std::nullopt;
  std::vector<std::pair<Harm, size_t>> heap;
  std::vector<Harm> scratch;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (const auto least = LeastHarm(*nodes[i], pod, scratch)) heap.emplace_back(*least, i);
  }
  const auto is_worse = [](const auto& a, const auto& b) {
    return a.first == b.first ? a.second > b.second : b.first < a.first;
  };
  std::ranges::make_heap(heap, is_worse);
  std::optional<Preemption> best;
  for (int found = 0;
       !heap.empty() && found < kEnoughNodes && (!best || heap[0].first < best->harm);) {
    std::ranges::pop_heap(heap, is_worse);
    const NodeState& state = *nodes[heap.back().second];
    heap.pop_back();
    std::optional<Preemption> here = FindVictims(state, pod, rules);
    if (!here) continue;
    if (state.unsettled == 0) ++found;
    if (!best || here->harm < best->harm) best = std::move(here);
  }
  return best;
}

}  // namespace slicepack
