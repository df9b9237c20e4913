// The settings under scaleUp. docs/autoscaling.md describes them.
#pragma once

#include <string>
#include <vector>

#include "formats/codec/json.h"
#include "formats/settings/catalog.h"
#include "model/node.h"

namespace slicepack {

struct Settings;

// A kind of node that the cluster's autoscaler can add.
struct NodeType {
  std::string model;  // The catalog knows it.
  int gpus = 1;
  Resources allocatable;
  Labels labels;
  std::vector<Taint> taints;

  bool operator==(const NodeType&) const = default;
};

struct ScaleUpSettings {
  std::vector<NodeType> node_types;  // In order of preference.
  int max_placeholders = 20;
  int wait_s = 10;         // How long a pod must wait before it counts.
  int min_priority = -10;  // Cluster Autoscaler's own cut-off.

  bool is_on() const { return !node_types.empty(); }
  bool operator==(const ScaleUpSettings&) const = default;
};

// Null gives the defaults, which are off. Throws an Error that names the key.
ScaleUpSettings ReadScaleUp(const Json& section, const Catalog& catalog);

// A new node of that type, with the reserves and limits of `settings`. It has no name.
Node NodeOfType(const NodeType& type, const Settings& settings);

}  // namespace slicepack
