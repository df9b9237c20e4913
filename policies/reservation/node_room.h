// Questions about room on one node, for a pod that kube-scheduler may never offer it to.
#pragma once

#include <optional>
#include <vector>

#include "model/ledger.h"
#include "model/util/string_map.h"

namespace slicepack {

// Whether the pod's GPUs, taints, CPU and the like all fit.
bool HasRoom(const Node& node, const Usage& usage, const Pod& pod);
// The same, on the very devices that `reservation` names. If that is so of each of several
// reservations, with the others in `usage`, all of their pods fit at once.
bool HasReservedRoom(const Node& node, const Usage& usage, const Pod& pod,
                     const Booking& reservation);

// How many pods like this one fit, up to `most`.
int CountRoom(const Node& node, Usage usage, const std::shared_ptr<const Pod>& pod, int most);

// The thousandths of whole cards that no pod has, on the devices that take pods.
int64_t IdleMilli(const Node& node, const Usage& usage);

// The pods that must end before another fits.
struct Blockers {
  std::vector<const Booking*> pods;
  // These leave out the pods that are being deleted.
  int64_t milli = 0;
  int running = 0;

  // The least is the nearest to free.
  std::pair<int64_t, int> distance() const { return {milli, running}; }
  void Add(const Node& node, const Booking& booking);
};

// A set with no pod to spare, of any priority, that holds few GPUs. Absent if only the end of a
// system or DaemonSet pod, or of one of `stayers`, would make room.
std::optional<Blockers> FindBlockers(const NodeState& state, const Pod& pod,
                                     const StringMap<int64_t>& stayers);

}  // namespace slicepack
