#pragma once

#include <chrono>

namespace slicepack {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;

}  // namespace slicepack
