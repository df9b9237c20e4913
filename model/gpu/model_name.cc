#include "model/gpu/model_name.h"

#include <algorithm>
#include <cctype>

#include "model/util/text.h"

namespace slicepack {

ModelName::ModelName(std::string_view text) {
  std::string spaced = Lowercase(text);
  std::ranges::replace_if(
      spaced, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  tokens_ = Split(spaced, " ");
  std::ranges::sort(tokens_);
  tokens_.erase(std::unique(tokens_.begin(), tokens_.end()), tokens_.end());
}

bool ModelName::Covers(const ModelName& pattern) const {
  return std::ranges::includes(tokens_, pattern.tokens_);
}

}  // namespace slicepack
