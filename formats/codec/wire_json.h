#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/codec/json.h"

namespace slicepack {

// A large JSON object from a Kubernetes program, read a member at a time. That is several times
// quicker than ParseJson, and never holds a whole list as Json. Keys match in any case, as in Go.
// Each `managedFields` is left out: it is much of an object, and nothing reads it.
class WireObject {
 public:
  // Throws Error on bad syntax, on nesting deeper than kMaxNesting, or if it is no object.
  explicit WireObject(std::string_view text);
  ~WireObject();

  bool Has(std::string_view key) const;
  // Returns null if the member is absent.
  Json Member(std::string_view key) const;
  // These two throw Error if the member is neither null nor a list. The views last as long as this.
  std::optional<std::vector<std::string_view>> Strings(std::string_view key) const;
  void ForEach(std::string_view key, const std::function<void(const Json&)>& visit) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace slicepack
