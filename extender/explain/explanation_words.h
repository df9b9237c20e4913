// The sentences that an explanation document holds.
#pragma once

#include <string>
#include <string_view>

#include "policies/explain/refusals.h"
#include "policies/explain/remedies.h"

namespace slicepack {

// Returns the unit's name in the JSON document, such as "memoryMiB".
std::string_view UnitName(Shortage::Of what);
// "needs 12Gi; the most free is 7.5Gi, on n1 GPU 0".
std::string ShortageText(const Shortage& shortage, const Fit& fit, const Pod& pod);

struct RemedyWords {
  std::string_view name;  // For JSON.
  std::string text;
};
RemedyWords WordsOf(const Remedy& remedy, const Pod& pod);

}  // namespace slicepack
