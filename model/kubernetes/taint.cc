#include "model/kubernetes/taint.h"

#include <algorithm>

#include "model/util/text.h"

namespace slicepack {
namespace {

bool ValueMatches(const Toleration& toleration, const Taint& taint) {
  if (toleration.op == Toleration::Operator::kExists) return true;
  if (toleration.op == Toleration::Operator::kEqual) return toleration.value == taint.value;
  const auto bound = ParseInteger(toleration.value);
  const auto value = ParseInteger(taint.value);
  if (!bound || !value) return false;
  return toleration.op == Toleration::Operator::kLessThan ? *value < *bound : *value > *bound;
}

}  // namespace

bool Tolerates(std::span<const Toleration> tolerations, const Taint& taint) {
  return std::ranges::any_of(tolerations, [&](const Toleration& toleration) {
    return (toleration.effect == TaintEffect::kAny || toleration.effect == taint.effect) &&
           (toleration.key.empty() || toleration.key == taint.key) &&
           ValueMatches(toleration, taint);
  });
}

}  // namespace slicepack
