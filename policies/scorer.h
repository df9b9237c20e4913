#pragma once

#include <span>

#include "model/usage.h"

namespace slicepack {

// A policy's judgement. Immutable, so that any thread may use one.
class Scorer {
 public:
  virtual ~Scorer() = default;

  // The cost of adding `pod` to `node` with `claims`. The lowest wins, among the devices of a node
  // and among nodes. The claims fit; CPU and memory may not, since the server does not check them.
  virtual double Cost(const Node& node, const Usage& usage, const Pod& pod,
                      std::span<const Claim> claims) const = 0;
};

}  // namespace slicepack
