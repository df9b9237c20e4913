#include "model/gpu/model_name.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "model/util/text.h"

namespace slicepack {

ModelName::ModelName(std::string_view text) {
  std::string spaced = Lowercase(text);
  std::ranges::replace_if(
      spaced, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  std::vector<std::string> tokens = Split(spaced, " ");
  std::ranges::sort(tokens);
  tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
  tokens_ = std::move(tokens);
}

bool ModelName::Covers(const ModelName& pattern) const {
  return std::ranges::includes(tokens(), pattern.tokens());
}

}  // namespace slicepack
