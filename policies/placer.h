#pragma once

#include <vector>

#include "policies/scorer.h"

namespace slicepack {

struct Placement {
  std::vector<Claim> claims;  // In device order.
  double cost = 0;
};

// Chooses one pod's devices on each node that it is asked about. Several devices are chosen one at
// a time. Between equal costs the fullest device wins, then the first.
class Placer {
 public:
  Placer(const Scorer& scorer, const Pod& pod) : scorer_(scorer), pod_(pod) {}

  // The pod's GPU request must fit (policies/fit.h). The result is valid until the next call.
  const Placement& Place(const Node& node, const Usage& usage);

 private:
  bool AreAlike(const Node& node, const Usage& usage, int a, int b) const;
  void ClaimUnits(const Node& node, const Usage& usage);
  void ChooseDevices(const Node& node, const Usage& usage);
  // Moves the best of `candidates_` into the placement, and sets its cost.
  void TakeBestCandidate(const Node& node, const Usage& usage);

  const Scorer& scorer_;
  const Pod& pod_;
  // Kept between calls, so that scoring thousands of nodes allocates nothing.
  std::vector<Claim> candidates_;
  Placement placement_;
};

}  // namespace slicepack
