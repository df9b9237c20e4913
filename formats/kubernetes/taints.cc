#include "formats/kubernetes/taints.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "model/util/error.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

TaintEffect ReadEffect(const Json& object) {
  const std::string& effect = StringAt(object, "effect");
  if (effect.empty()) return TaintEffect::kAny;
  if (effect == "NoSchedule") return TaintEffect::kNoSchedule;
  if (effect == "PreferNoSchedule") return TaintEffect::kPreferNoSchedule;
  if (effect == "NoExecute") return TaintEffect::kNoExecute;
  throw Error(
      fmt::format("effect is {}; write NoSchedule, PreferNoSchedule or NoExecute", Quoted(effect)));
}

Toleration::Operator ReadOperator(const Json& object) {
  const std::string& op = StringAt(object, "operator");
  if (op.empty() || op == "Equal") return Toleration::Operator::kEqual;
  if (op == "Exists") return Toleration::Operator::kExists;
  if (op == "Lt") return Toleration::Operator::kLessThan;
  if (op == "Gt") return Toleration::Operator::kGreaterThan;
  throw Error(fmt::format("a toleration's operator is {}; write Equal or Exists", Quoted(op)));
}

}  // namespace

std::vector<Taint> ReadTaints(const Json& list) {
  std::vector<Taint> taints;
  for (const Json& taint : list) {
    taints.push_back({StringAt(taint, "key"), ScalarAt(taint, "value"), ReadEffect(taint)});
  }
  return taints;
}

std::vector<Toleration> ReadTolerations(const Json& list) {
  std::vector<Toleration> tolerations;
  for (const Json& toleration : list) {
    tolerations.push_back({StringAt(toleration, "key"), ReadOperator(toleration),
                           ScalarAt(toleration, "value"), ReadEffect(toleration)});
  }
  return tolerations;
}

}  // namespace slicepack
