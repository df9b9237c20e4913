// Pieces of the messages that people read.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/util/error.h"

namespace slicepack {

// Calls `read`, and puts `place` before the message of any Error that it throws.
template <typename Read>
decltype(auto) Within(std::string_view place, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    throw Error(std::string(place) + ": " + error.what());
  }
}

// Returns a count with its noun, as in "1 GPU" or "2 GPUs".
std::string Counted(int64_t count, std::string_view noun);

// Lists the first `most` names and counts the rest, as in "a, b, c and 7 more".
std::string SomeOf(const std::vector<std::string>& names, size_t most = 3);

// Returns `text` with each occurrence of `unwanted`, which must not be empty, replaced.
std::string Replacing(std::string_view text, std::string_view unwanted,
                      std::string_view replacement);

}  // namespace slicepack
