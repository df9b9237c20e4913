#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/ledger.h"
#include "policies/planning/pod_classes.h"
#include "simulations/input/inputs.h"

namespace slicepack {

// A cluster at one moment. Amounts of GPU are in whole cards.
struct ClusterTotals {
  double capacity = 0;
  double allocated = 0;
  double memory_capacity_mib = 0;
  double memory_allocated_mib = 0;
  int gpus = 0;
  int gpus_in_use = 0;
  int nodes = 0;
  int nodes_in_use = 0;  // By anything but DaemonSet and static pods.
  // Of the nodes whose price is known; empty if none's is.
  std::optional<double> hourly_cost_in_use;
  std::optional<double> hourly_cost_empty;
  // The free capacity, by what keeps a GPU pod drawn from the workload from using it.
  std::map<std::string, double> free_by_cause;
};

double CapacityOf(const Node& node);
double AllocatedOn(const NodeState& state);

ClusterTotals TakeStock(const Ledger& ledger, const Inputs& inputs, const PodClasses& classes);

}  // namespace slicepack
