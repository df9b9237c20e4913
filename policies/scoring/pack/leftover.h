// What the rest of a partly used device is worth.
//
// The coming pods and the present leftovers make a bin-packing problem. The dual of its linear
// relaxation gives each size of pod a price, in empty devices, and a leftover is worth the dearest
// set of pods that fits it. One that nothing will fill, or that is in surplus, is worth nothing.
// The maximum is smoothed, so that a few warm-started rounds of scaling find the prices.
#pragma once

#include <array>
#include <map>
#include <span>

#include "model/units.h"

namespace slicepack::pack {

// By leftover: 0 for none, and 1 for an empty device.
using LeftoverWorth = std::array<float, kWholeGpu + 1>;

// Values each leftover by its size alone, for when nothing is known of the pods.
LeftoverWorth LinearWorth();

// Prices the leftovers on the devices of one size.
class LeftoverPricer {
 public:
  // `expected` gives the number of pods to come, by size; `devices`, those there are, by leftover.
  LeftoverWorth Solve(const std::map<Milli, double>& expected, std::span<const int> devices);

  // Returns the price of a pod of `size`, from 0 to 1, as the last Solve found it.
  double PriceOf(Milli size) const;

 private:
  std::map<Milli, double> prices_;
};

}  // namespace slicepack::pack
