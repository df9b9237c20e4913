#include "model/pod.h"

#include <algorithm>

namespace slicepack {

PackedLabels::PackedLabels(const Labels& labels) {
  for (const auto& [key, value] : labels) text_ += key + '\0' + value + '\0';
  text_.shrink_to_fit();
}

Labels PackedLabels::Unpack() const {
  Labels labels;
  std::string_view rest = text_;
  const auto next = [&] {
    const std::string_view piece = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(rest.size(), piece.size() + 1));
    return piece;
  };
  while (!rest.empty()) {
    const std::string_view key = next();
    labels.emplace(key, next());
  }
  return labels;
}

}  // namespace slicepack
