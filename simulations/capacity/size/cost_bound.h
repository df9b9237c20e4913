#pragma once

#include <span>
#include <vector>

#include "model/node.h"
#include "model/pod.h"
#include "policies/planning/pod_classes.h"
#include "simulations/input/inputs.h"

namespace slicepack {

// Ways to say what part of the empty `node` a pod of each of the classes `fitting` takes, a row for
// each way. In each row, the parts of any pods that fit the node together add up to at most 1. Each
// of those classes must fit it.
//
// Besides the plain parts of CPU, memory and GPUs, there are rounded ones: a pod of 0.6 counts as a
// whole GPU, since no two share one. Bin packing knows these as dual feasible functions.
std::vector<std::vector<double>> SharesOfNode(const Node& node, const PodClasses& classes,
                                              std::span<const int> fitting);

// What no choice of nodes can cost less than, however its pods are placed.
//
// Each type's price is split among the rows of SharesOfNode, and each pod is charged what it would
// owe on the type where that is least. No node's pods owe more than its price, so any split gives a
// bound. The split is improved by gradient ascent, which solves the linear relaxation's dual.
class CostBound {
 public:
  struct Result {
    double hourly = 0;
    std::vector<double> nodes;  // By type: the relaxation's own answer, with fractions.
  };

  // Every type has a price.
  CostBound(std::span<const NodeTemplate> types, const PodClasses& classes);

  bool Fits(size_t type, size_t pod_class) const { return types_[type].fits[pod_class]; }

  // For `counts` pods of each class, with at most `most` nodes of each type. Pods that fit none of
  // those are left out.
  Result Solve(std::span<const int> counts, std::span<const int> most, int rounds) const;

  // The least that whole nodes can cost, if they cost at least `hourly`.
  double RoundUp(double hourly) const;

 private:
  struct Type {
    double price = 0;
    std::vector<bool> fits;
    std::vector<int> classes;               // The classes that fit.
    std::vector<std::vector<double>> rows;  // SharesOfNode for those classes.
  };
  class Ascent;

  std::vector<Type> types_;
};

}  // namespace slicepack
