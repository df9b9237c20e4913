#include "formats/codec/messages.h"

#include <fmt/format.h>

#include <span>

namespace slicepack {

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string SomeOf(const std::vector<std::string>& names, size_t most) {
  if (names.size() <= most) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(std::span(names).first(most), ", "),
                     names.size() - most);
}

std::string Replacing(std::string_view text, std::string_view unwanted,
                      std::string_view replacement) {
  std::string result;
  for (size_t at = text.find(unwanted); at != std::string_view::npos; at = text.find(unwanted)) {
    result.append(text.substr(0, at)).append(replacement);
    text.remove_prefix(at + unwanted.size());
  }
  return result.append(text);
}

}  // namespace slicepack
