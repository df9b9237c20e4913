#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slicepack {

std::string_view Trim(std::string_view text);
std::string Lowercase(std::string_view text);

// The trimmed, non-empty pieces of `text` between any of the `separators`.
std::vector<std::string> Split(std::string_view text, std::string_view separators);

// A decimal integer that is the whole of `text` and fits 64 bits.
std::optional<int64_t> ParseInteger(std::string_view text);

// With a space for each control character, so that it cannot drive a terminal or forge a log line.
std::string OneLine(std::string_view text);

// A user's text for an error message: in quotes, on one line, and cut if it is long.
std::string Quoted(std::string_view text);

// As one word of a POSIX shell's command, on one line, and quoted only if need be.
std::string ShellWord(std::string_view text);

}  // namespace slicepack
