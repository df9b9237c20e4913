// The worth of keeping room for pods that need several whole GPUs of one node.
#pragma once

#include <span>
#include <vector>

#include "policies/pack/forecast.h"
#include "policies/pack/node_value.h"

namespace slicepack::pack {

// For each of the census's kinds, the main such shapes that it suits, the narrowest first.
// `arrivals_left` is how many pods will come before the cluster is full, and `turnover` how many
// leave for each that comes.
std::vector<std::vector<WidePod>> PriceWidePods(std::span<const Flow> flows, const Census& census,
                                                double arrivals_left, double turnover);

}  // namespace slicepack::pack
