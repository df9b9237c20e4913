#pragma once

#include <memory>
#include <string_view>

#include "policies/scorer.h"

namespace slicepack {

inline constexpr std::string_view kDefaultPolicy = "best-fit";

// Throws an Error that lists the policies if there is none of that name.
std::unique_ptr<const Scorer> MakePolicy(std::string_view name);

}  // namespace slicepack
