#include "policies/planning/dispatcher_site.h"

#include <algorithm>
#include <vector>

#include "policies/fit/fit.h"

namespace slicepack {

bool DispatcherSite::Admits(const Pod& pod, const NodeState& state, Purpose /*purpose*/) const {
  if (!CheckHostFit(state.node, state.usage, pod).is_resolvable()) return false;
  const int role = RoleOf(pod);
  return role == 0 || dispatcher_.peers().Check(role, state.node).fits();
}

bool DispatcherSite::PeersAllow(const RoomPlan& plan) const {
  const auto is_limited = [&](const Booking& seat) {
    return classes_.peers().roles[RoleOf(*seat.pod)].is_limited();
  };
  if (std::ranges::none_of(plan.reservations, is_limited)) return true;
  PeerCounts peers = dispatcher_.peers();
  for (const Booking* victim : plan.victims) {
    peers.RemovePod(victim->pod->uid, ledger_.FindNode(victim->node)->node);
  }
  std::vector<Booking> left = plan.reservations;
  const auto bind = [&](const Booking& seat) {
    const Node& node = ledger_.FindNode(seat.node)->node;
    if (!peers.Check(RoleOf(*seat.pod), node).fits()) return false;
    peers.AddPod(seat.pod->uid, RoleOf(*seat.pod), /*is_leaving=*/false, node);
    return true;
  };
  while (!left.empty()) {
    if (std::erase_if(left, bind) == 0) return false;
  }
  return true;
}

}  // namespace slicepack
