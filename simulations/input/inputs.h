// What a simulation starts from, whichever files it came in.
#pragma once

#include <string>
#include <vector>

#include "formats/settings/settings.h"
#include "policies/planning/cluster_snapshot.h"
#include "simulations/input/event.h"
#include "simulations/input/node_template.h"

namespace slicepack {

struct Inputs : ClusterSnapshot {
  Settings settings;
  std::vector<std::string> warnings;  // What was read but is not modelled, each once.
  // Before InputFiles::changes; empty if there were none.
  std::vector<InputPod> input_pods_as_read;

  std::vector<NodeTemplate> node_types;
  std::vector<Event> events;      // By time.
  std::vector<Node> later_nodes;  // Those that events add.

  // Of `nodes` and then `later_nodes`.
  int NodeCount() const { return static_cast<int>(nodes.size() + later_nodes.size()); }
  const Node& NodeAt(size_t index) const {
    return index < nodes.size() ? nodes[index] : later_nodes[index - nodes.size()];
  }
};

struct InputFiles {
  std::string scenario;
  std::vector<std::string> nodes;  // "-" is standard input.
  std::vector<std::string> pods;
  std::vector<std::string> changes;  // Each NAMESPACE/WORKLOAD:KEY=VALUE[,KEY=VALUE...]
  std::vector<std::string> prices;   // Each NAME=PRICE.
  // The scenario's pools give node types and no nodes, and its events are left out.
  bool pools_are_types = false;
};

// With no file at all, reads the built-in scenario. Throws an Error that names the file, the line
// and the cause.
Inputs ReadInputs(const InputFiles& files);

}  // namespace slicepack
