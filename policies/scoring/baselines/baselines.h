// Policies that learn nothing, to compare with.
#pragma once

#include <cstdint>

#include "policies/scoring/scorer.h"

namespace slicepack {

// The emptiest node and GPU win. For CPU and memory, this is kube-scheduler's default scoring: the
// least allocated, and the two in balance.
class Spread final : public Scorer {
 public:
  double Cost(const Node& node, const Usage& usage, const Pod& pod,
              std::span<const DeviceLoad> loads) const override;
};

// Any node and any GPU that fit.
class RandomFit final : public Scorer {
 public:
  explicit RandomFit(uint64_t seed) : Scorer({.reads_names = true}), seed_(seed) {}
  double Cost(const Node& node, const Usage& usage, const Pod& pod,
              std::span<const DeviceLoad> loads) const override;
  double LeastCost(const Node& node, const Pod& pod) const override;

 private:
  static constexpr uint64_t kDraws = 1 << 20;

  uint64_t seed_;
};

// The node with least left afterwards wins, counting 16 cores as one GPU; on it, the fullest GPU.
class BestFit final : public Scorer {
 public:
  double Cost(const Node& node, const Usage& usage, const Pod& pod,
              std::span<const DeviceLoad> loads) const override;
};

}  // namespace slicepack
