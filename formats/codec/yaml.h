#pragma once

#include <string>
#include <string_view>

#include "formats/codec/json.h"

namespace slicepack {

// The one YAML document in `text`, as JSON; null if there is none. Throws Error with the line.
//
// Unquoted true, false and plain integers get those types. Every other scalar stays text as it was
// typed, so 0.10 or 1e3 reaches the quantity parser unrounded. Anchors and `<<` merges are
// expanded, up to a bound on the growth; a key given twice is an error.
Json ParseYaml(std::string_view text);

// Writes block style. Every string is quoted, so that none is read back as another type.
std::string DumpYaml(const Json& value);

}  // namespace slicepack
