// How the cluster at the end of a run differs from the input as it was read.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "model/ledger.h"
#include "model/util/string_map.h"
#include "simulations/input/inputs.h"

namespace slicepack {

// A run's lists of pods end here. Its counts are always complete.
inline constexpr size_t kMostNamedPods = 5000;

// Sorts the pods by `key`, and keeps the first kMostNamedPods.
template <typename Entry, typename Key>
void KeepFirstPods(std::vector<Entry>& pods, Key key) {
  std::ranges::stable_sort(pods, {}, key);
  pods.resize(std::min(pods.size(), kMostNamedPods));
}

struct AgainstInput {
  struct Move {
    std::string pod;  // NAMESPACE/NAME.
    std::string from;
    std::string to;
  };

  // These three count pods that ran in the input.
  int dropped = 0;  // They found no place.
  int removed = 0;  // --set took them away.
  int moved = 0;    // They run on another node.
  int added = 0;    // They run now, and did not in the input.

  std::vector<Move> moves;  // Those that leave an emptied node come first.
  std::vector<std::string> emptied_nodes;
  std::vector<std::string> newly_used_nodes;

  // Only then is what the run does not use a saving. Added pods can only make that saving smaller.
  bool keeps_every_pod() const { return dropped == 0 && removed == 0; }
};

// The input's pods, before --set changed any.
const std::vector<InputPod>& PodsAsRead(const Inputs& inputs);
// The node of each pod that ran in the input, by UID. The names are those in `inputs`.
StringMap<std::string_view> FormerNodes(const Inputs& inputs);

AgainstInput CompareWithInput(const Ledger& ledger, const Inputs& inputs);

}  // namespace slicepack
