#include "policies/placer.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "policies/fit.h"

namespace slicepack {

bool Placer::AreAlike(const Node& node, const Usage& usage, int a, int b) const {
  return a == b || (usage.devices()[a] == usage.devices()[b] &&
                    node.devices[a].fingerprint == node.devices[b].fingerprint &&
                    !scorer_.traits().reads_names);
}

const Placement& Placer::Place(const Node& node, const Usage& usage) {
  placement_.claims.clear();
  if (pod_.gpu.is_pinned()) {
    ChooseDevices(node, usage);
  } else {
    ClaimUnits(node, usage);
    placement_.cost = scorer_.Cost(node, usage, pod_, placement_.claims);
  }
  std::ranges::sort(placement_.claims, {}, &Claim::device);
  return placement_;
}

void Placer::ClaimUnits(const Node& node, const Usage& usage) {
  for (const PluginRequest& request : pod_.gpu.plugin) {
    const int index = node.FindPool(request.resource);
    const Pool& pool = node.pools[index];
    if (pool.is_certain()) {
      const int device = pool.devices[0];
      placement_.claims.push_back(
          {device, pod_.gpu.PluginLoad(node.devices[device], pool, request.units)});
    } else {
      AppendPresumedClaims(node, pool, usage.pools()[index].units, request.units,
                           placement_.claims);
    }
  }
}

void Placer::ChooseDevices(const Node& node, const Usage& usage) {
  candidates_.clear();
  for (int device = 0; std::cmp_less(device, node.devices.size()); ++device) {
    if (CheckDevice(node, usage, pod_, device) == Reason::kFits) {
      candidates_.push_back({device, pod_.gpu.PinnedLoad(node.devices[device])});
    }
  }
  const auto is_like_first = [&](const Claim& claim) {
    return AreAlike(node, usage, claim.device, candidates_[0].device);
  };
  if (std::ranges::all_of(candidates_, is_like_first)) {
    placement_.claims.assign(candidates_.begin(), candidates_.begin() + pod_.gpu.count);
    placement_.cost = scorer_.Cost(node, usage, pod_, placement_.claims);
    return;
  }
  for (int i = 0; i < pod_.gpu.count; ++i) TakeBestCandidate(node, usage);
}

void Placer::TakeBestCandidate(const Node& node, const Usage& usage) {
  std::vector<Claim>& claims = placement_.claims;
  claims.emplace_back();
  auto best = candidates_.begin();
  std::pair<double, Milli> best_key(std::numeric_limits<double>::infinity(), 0);
  for (auto it = candidates_.begin(); it != candidates_.end(); ++it) {
    if (std::any_of(candidates_.begin(), it, [&](const Claim& earlier) {
          return AreAlike(node, usage, earlier.device, it->device);
        })) {
      continue;
    }
    claims.back() = *it;
    const std::pair key(
        scorer_.Cost(node, usage, pod_, claims),
        scorer_.traits().ties_to_first_device ? 0 : -usage.devices()[it->device].milli);
    if (key < best_key) {
      best_key = key;
      best = it;
    }
  }
  claims.back() = *best;
  placement_.cost = best_key.first;
  candidates_.erase(best);
}

}  // namespace slicepack
