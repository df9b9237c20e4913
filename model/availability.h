// Whether new pods may come to a card at all. An operator's own taints do not count here: they are
// for pods to tolerate.
#pragma once

#include <string_view>
#include <vector>

#include "model/node.h"
#include "model/usage.h"

namespace slicepack {

// Those that Kubernetes puts on a node that is in trouble.
bool IsTroubleTaint(const Taint& taint);

// Why not, in a word or two; empty if they may.
std::string_view TroubleOf(const Node& node);
std::string_view TroubleOf(const Gpu& gpu);

// The same for each of the node's cards, by its index in Node::gpus, with what follows from the
// node's offer and its pods. Where the device plugin withholds cards and does not say which, as
// many are presumed unhealthy, the idle ones first. A card is closed too if it takes neither kind
// of pod: it cannot be pinned to, and plugin pods are kept from it.
std::vector<std::string_view> TroubleOfEachGpu(const Node& node, const Usage& usage);

}  // namespace slicepack
