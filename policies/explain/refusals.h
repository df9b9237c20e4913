// Why a pod does not fit, at more length than a filter call has time for.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/ledger.h"
#include "policies/fit/reason.h"

namespace slicepack {

// The answers of filter and of kube-scheduler's own checks together: the one that is harder to
// mend.
Fit CheckFit(const Node& node, const Usage& usage, const Pod& pod);
// It is kRoomKept if nothing but the room that is kept for other pods keeps this one out.
Fit CheckFit(const NodeState& state, const Pod& pod);

// An empty copy of a node, with all its GPUs open and well. It is made when it is first needed.
using OpenCopy = std::optional<std::pair<Node, Usage>>;

// Of the nodes that refuse a pod, finds the reason that matters most. A node that could never hold
// the pod gives it only if no node could. It keeps no pointer, so nodes may come one at a time.
class NearestMiss {
 public:
  // `nominated_node` is the pod's own, if it has one. Calls for one node may pass the same
  // `shared`.
  void Offer(const NodeState& state, const Pod& pod, std::string_view nominated_node = "",
             OpenCopy* shared = nullptr);

  int fitting = 0;
  int candidates = 0;  // The nodes that could hold the pod, if they were empty, open and well.
  Reason reason = Reason::kUnknownNode;
  std::string words;  // Empty if no node has refused the pod.
  std::string node;   // The first that gave that reason.
  // With kRoomKept, the pods that the room on that node is kept for.
  std::vector<std::shared_ptr<const PodCore>> kept_for;

 private:
  std::pair<int, int> standing_;
};

struct Shortage {
  enum class Of { kShare, kGpuMemory, kDevices, kClients, kCpu, kHostMemory };

  Of what = Of::kShare;
  int64_t needs = 0;  // In the model's unit for it.
  int64_t has = 0;    // What is free or, if no eviction would help, what there is.
  const Node* node = nullptr;
  int device = -1;  // -1 if it is the node's.
};

// The nodes that refuse a pod in the same words.
struct Refusal {
  Fit fit;
  std::string words;
  std::vector<const NodeState*> nodes;
  std::optional<Shortage> nearest;  // Where the least part is missing.
  std::set<std::string> offers;     // The models, profiles or resources that they have instead.
};

// The nearest reason first. Nodes keep their order.
std::vector<Refusal> GroupRefusals(std::span<const NodeState* const> nodes, const Pod& pod);

}  // namespace slicepack
