#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/util/shared_list.h"

namespace slicepack {

// A GPU's name, or a pattern for one, as a set of lower-case tokens. Whole tokens are compared
// because names share prefixes: A10, A10G and A100; L4 and L40S.
class ModelName {
 public:
  ModelName() = default;
  // Splits `text` at everything but letters and digits.
  explicit ModelName(std::string_view text);

  // Whether each token of `pattern` is one of ours: A100-SXM4-80GB covers "a100 80gb".
  bool Covers(const ModelName& pattern) const;
  const std::vector<std::string>& tokens() const { return tokens_.all(); }

  bool operator==(const ModelName&) const = default;

 private:
  SharedList<std::string> tokens_;  // Sorted, distinct.
};

}  // namespace slicepack
