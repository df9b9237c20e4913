// Private to the report: how its table, findings and listings read and word a ResultsDocument.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/codec/json.h"

namespace slicepack {

// Each amount may be a mean over seeds, so it need not be whole.
std::string AsAmount(double value);
std::string AsGpuAmount(double gpus);  // Fine enough for the smallest share.
std::string AsPercent(double value);
std::string AsMoney(double value);
// "1 node" or "2.5 nodes".
std::string AmountOf(double value, std::string_view noun);
// Rounded, as in "26.2 h".
std::string AsDuration(double seconds);
// Exact, as in "26 h 10 min", so that two events never read alike unless they are simultaneous.
std::string AsTime(double seconds);

// "At 60 min, lose 50% of spot".
std::string TitleOf(const Json& event);
// A reason without its leading "node(s) ".
std::string WithoutSubject(std::string_view reason);

// Whether the same pods run in the `cluster` of two results, with each seed.
bool RunsSamePods(const Json& result, const Json& other);
// The results, best first. A policy is better if it gets more of the work done, and only then if
// it uses less.
std::vector<const Json*> RankedResults(const Json& results);

}  // namespace slicepack
