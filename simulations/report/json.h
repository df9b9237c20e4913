#pragma once

#include <optional>
#include <string>

#include "formats/codec/json.h"
#include "simulations/study.h"

namespace slicepack {

// The results document of docs/simulator.md. Each policy's figures are means over the seeds.
Json ResultsDocument(const Study& study);

// Rounds to four places, and writes a whole number without a point.
Json Figure(std::optional<double> value);
Json TextOrNull(const std::string& text);

}  // namespace slicepack
