#pragma once

#include <cstdint>
#include <unordered_map>

#include "model/gpu/topology.h"

namespace slicepack {

// Finds the `count` cards with the greatest sum of link strengths between them. Of equal sets, it
// takes the one whose idle cards are the least linked to those that stay idle, which keeps islands
// whole for later pods; then the first.
//
// The search is exact. It tries only one of the sets that differ by twins, and so far fewer than
// the 12,870 that 16 cards can have. Answers are remembered, since most nodes are wired alike.
class LinkedSets {
 public:
  explicit LinkedSets(int count) : count_(count) {}

  // `topology` is not flat, and `candidates` has at least `count` cards.
  GpuSet Best(const Topology& topology, GpuSet candidates, GpuSet idle);

 private:
  int count_;
  std::unordered_map<uint64_t, GpuSet> answers_;  // By topology, candidates and idle cards.
};

}  // namespace slicepack
