#include "model/pod.h"

#include <algorithm>

namespace slicepack {
namespace {

std::string_view TakePiece(std::string_view& rest) {
  const std::string_view piece = rest.substr(0, rest.find('\0'));
  rest.remove_prefix(std::min(rest.size(), piece.size() + 1));
  return piece;
}

}  // namespace

PackedLabels::PackedLabels(const Labels& labels) {
  for (const auto& [key, value] : labels) text_ += key + '\0' + value + '\0';
  text_.shrink_to_fit();
}

Labels PackedLabels::Unpack() const {
  Labels labels;
  for (std::string_view rest = text_; !rest.empty();) {
    const std::string_view key = TakePiece(rest);
    labels.emplace(key, TakePiece(rest));
  }
  return labels;
}

std::optional<std::string_view> PackedLabels::Find(std::string_view key) const {
  for (std::string_view rest = text_; !rest.empty();) {
    const bool is_it = TakePiece(rest) == key;
    if (const std::string_view value = TakePiece(rest); is_it) return value;
  }
  return std::nullopt;
}

}  // namespace slicepack
