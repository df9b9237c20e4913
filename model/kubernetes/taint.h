#pragma once

#include <span>
#include <string>

namespace slicepack {

enum class TaintEffect { kAny, kNoSchedule, kPreferNoSchedule, kNoExecute };

struct Taint {
  std::string key;
  std::string value;
  TaintEffect effect = TaintEffect::kNoSchedule;

  bool operator==(const Taint&) const = default;
};

struct Toleration {
  enum class Operator { kEqual, kExists, kLessThan, kGreaterThan };

  std::string key;  // Empty matches every key.
  Operator op = Operator::kEqual;
  std::string value;
  TaintEffect effect = TaintEffect::kAny;

  bool operator==(const Toleration&) const = default;
};

// Kubernetes' own matching rule: whether any of `tolerations` tolerates `taint`.
bool Tolerates(std::span<const Toleration> tolerations, const Taint& taint);

}  // namespace slicepack
