#pragma once

#include <cstdint>

#include "model/units.h"

namespace slicepack {

// When room is kept for a pod or a gang that has waited long.
struct ReserveRules {
  int64_t after_s = 300;  // 0 for never.
  int64_t for_s = 0;      // 0 for the default of patience_s.
  // The thousandths of the idle GPUs that such reservations, beyond the first, may keep.
  Milli idle_share = 500;

  // How long room is kept while it comes no nearer to being free.
  int64_t patience_s() const { return for_s > 0 ? for_s : 12 * after_s; }
  bool operator==(const ReserveRules&) const = default;
};

}  // namespace slicepack
