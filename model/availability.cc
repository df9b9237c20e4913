#include "model/availability.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <tuple>

namespace slicepack {
namespace {

// How many of the pool's devices the plugin withholds. A part of a device's units stands for a bad
// device only if discovery has found that the node is otherwise sound.
int64_t WithheldDevices(const Node& node, const Pool& pool) {
  const int64_t units = pool.units_of_devices() - pool.allocatable;
  const int rounding = node.pinning == Pinning::kUnnamedBadCard ? pool.replicas - 1 : 0;
  return (units + rounding) / pool.replicas;
}

void PresumeUnhealthy(const Node& node, const Usage& usage, const Pool& pool,
                      std::vector<std::string_view>& troubles) {
  int64_t withheld = WithheldDevices(node, pool);
  if (withheld <= 0) return;
  struct Suspect {
    int devices = 0;
    bool is_busy = false;
  };
  std::map<int, Suspect> suspects;  // By card.
  for (const int device : pool.devices) {
    Suspect& suspect = suspects[node.devices[device].gpu];
    ++suspect.devices;
    suspect.is_busy |= usage.devices()[device].clients > 0;
  }
  std::vector<int> cards;
  cards.reserve(suspects.size());
  for (const auto& [card, suspect] : suspects) cards.push_back(card);
  std::ranges::sort(cards, {}, [&](int card) {
    return std::tuple(troubles[card].empty(), suspects.at(card).is_busy, -card);
  });
  for (const int card : cards) {
    if ((withheld -= suspects.at(card).devices) < 0) return;
    if (troubles[card].empty()) troubles[card] = "presumed unhealthy";
  }
}

// Why neither a pinned pod nor a plain request may come to the pool, however much room it has.
std::string_view TroubleOfPool(const Node& node, const Usage& usage, int pool) {
  const bool is_certain = node.pools[pool].is_certain();
  if (usage.has_pods_anywhere() &&
      (is_certain || usage.has_pinned_pods() || !node.takes_plugin_pods))
    return "blocked";
  if (node.takes_plugin_pods && !MayMeetPinnedPods(node, usage, pool)) return {};
  if (node.pinning == Pinning::kAllowed)
    return is_certain || usage.pools()[pool].units == 0 ? "" : "blocked";
  return node.pinning == Pinning::kUnnamedBadCard ? "may be unhealthy" : "not pinnable";
}

}  // namespace

bool IsTroubleTaint(const Taint& taint) {
  return taint.effect != TaintEffect::kPreferNoSchedule &&
         taint.key.starts_with("node.kubernetes.io/");
}

std::string_view TroubleOf(const Node& node) {
  if (node.maintenance != Maintenance::kNone) return "in maintenance";
  if (node.cordoned) return "cordoned";
  return std::ranges::any_of(node.taints, IsTroubleTaint) ? "not ready" : "";
}

std::string_view TroubleOf(const Gpu& gpu) {
  if (!gpu.healthy) return "unhealthy";
  return gpu.cordoned ? "cordoned" : "";
}

std::vector<std::string_view> TroubleOfEachGpu(const Node& node, const Usage& usage) {
  std::vector<std::string_view> troubles(node.gpus.size(), "not advertised");
  for (const Device& device : node.devices) troubles[device.gpu] = {};
  for (size_t card = 0; card < troubles.size(); ++card) {
    if (const std::string_view own = TroubleOf(node.gpus[card]); !own.empty()) troubles[card] = own;
  }
  if (node.pinning != Pinning::kAllowed) {
    for (const Pool& pool : node.pools) PresumeUnhealthy(node, usage, pool, troubles);
  }
  for (const Device& device : node.devices) {
    if (troubles[device.gpu].empty())
      troubles[device.gpu] = TroubleOfPool(node, usage, device.pool);
  }
  return troubles;
}

}  // namespace slicepack
