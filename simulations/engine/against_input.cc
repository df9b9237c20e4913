#include "simulations/engine/against_input.h"

#include <tuple>

#include "simulations/engine/cluster_totals.h"

namespace slicepack {

const std::vector<InputPod>& PodsAsRead(const Inputs& inputs) {
  return inputs.input_pods_as_read.empty() ? inputs.input_pods : inputs.input_pods_as_read;
}

StringMap<std::string_view> FormerNodes(const Inputs& inputs) {
  StringMap<std::string_view> nodes;
  for (const InputPod& input_pod : PodsAsRead(inputs)) {
    if (!input_pod.node.empty()) nodes.emplace(input_pod.pod->uid, input_pod.node);
  }
  return nodes;
}

AgainstInput CompareWithInput(const Ledger& ledger, const Inputs& inputs) {
  const StringMap<std::string_view> former_nodes = FormerNodes(inputs);
  AgainstInput against{.removed = static_cast<int>(former_nodes.size())};
  for (const InputPod& input_pod : inputs.input_pods) {
    const Booking* booking = ledger.FindBooking(input_pod.pod->uid);
    const auto former = former_nodes.find(input_pod.pod->uid);
    if (former == former_nodes.end()) {
      against.added += booking == nullptr ? 0 : 1;
      continue;
    }
    --against.removed;
    if (booking == nullptr) {
      ++against.dropped;
    } else if (booking->node != former->second) {
      ++against.moved;
      against.moves.push_back(
          {input_pod.pod->FullName(), std::string(former->second), booking->node});
    }
  }

  StringSet used_before;
  for (const InputPod& input_pod : PodsAsRead(inputs)) {
    if (KeepsNodeInUse(*input_pod.pod)) used_before.insert(input_pod.node);
  }
  for (const NodeState* state : ledger.Nodes()) {
    const bool was_in_use = used_before.contains(state->node.name);
    if (was_in_use == IsInUse(*state)) continue;
    (was_in_use ? against.emptied_nodes : against.newly_used_nodes).push_back(state->node.name);
  }
  const StringSet emptied(against.emptied_nodes.begin(), against.emptied_nodes.end());
  KeepFirstPods(against.moves, [&](const AgainstInput::Move& move) {
    return std::tuple(!emptied.contains(move.from), std::string_view(move.from));
  });
  return against;
}

}  // namespace slicepack
