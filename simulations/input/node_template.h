#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/node.h"

namespace slicepack {

// A kind of node of which more can be had: a scenario's pool, or some like nodes of a dump.
struct NodeTemplate {
  std::string name;
  Node node;  // What DaemonSets would take of it is left out of its allocatable.
  std::optional<double> hourly_price;
  int most = kNoLimit;       // The most nodes that `size` may add.
  std::vector<int> members;  // Indexes of those that the input has; see Inputs::NodeAt.

  Node Make(const std::string& node_name) const {
    Node made = node;
    made.name = made.labels["kubernetes.io/hostname"] = node_name;
    return made;
  }
};

}  // namespace slicepack
