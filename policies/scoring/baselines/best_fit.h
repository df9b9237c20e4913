#pragma once

#include "policies/scoring/scorer.h"

namespace slicepack {

// The node with least left afterwards wins, counting 16 cores as one GPU; on it, the fullest GPU.
class BestFit final : public Scorer {
 public:
  double Cost(const Node& node, const Usage& usage, const Pod& pod,
              std::span<const DeviceLoad> loads) const override;
};

}  // namespace slicepack
