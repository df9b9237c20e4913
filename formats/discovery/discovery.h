// Works out a node's GPUs from its Node object alone. docs/nodes.md has the rules. The steps:
//
//   hardware         what the labels say of the cards
//   offers           the devices behind each advertised resource
//   cards            the two reconciled, as GPUs, devices and pools
//   inventory_cards  the same from the agent's inventory, if there is one, in place of labels
//   unoffered        why a node that has GPUs advertises none
//   maintenance      whether the GPU Operator is at work on the node
//   discovery        health, cordons, and whether pods can be pinned
#pragma once

#include <string_view>
#include "formats/kubernetes/node_object.h"
#include "formats/settings/settings.h"
#include "model/node.h"

namespace slicepack {

// Never throws: what cannot be understood is in Node::warnings. No pool has more allocatable units
// than the node advertises, and none has fewer unless the agent has named a card that cannot be
// used. The result is of bounded size whatever the numbers say.
//
// `counted_before` is the node's last Node::counted_gpus. Without its labels and inventory, a
// node's shared units look like cards, and only that tells that they are not.
Node Discover(const NodeObject& object, const Settings& settings, int counted_before = 0);

struct Diagnosis {
  Node node;
  // By warning, what the operator should do. The others call for a look at the node's description.
  Labels remedies;
};

// Discover, with advice.
Diagnosis Diagnose(const NodeObject& object, const Settings& settings, int counted_before = 0);

// What the labels of NVIDIA's GPU Operator say that it is doing to a node.
Maintenance MaintenanceOf(const Labels& labels);

// "the GPU Operator is upgrading the driver". Empty for kNone.
std::string_view DescribeMaintenance(Maintenance maintenance);

}  // namespace slicepack
