#include "formats/kubernetes/budget_object.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "formats/kubernetes/selectors.h"
#include "model/util/error.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

constexpr int64_t kMostBudgetedPods = 1'000'000;

std::optional<DisruptionBudget::Amount> ReadBudgetAmount(const Json& spec, std::string_view key) {
  if (At(spec, key).is_null()) return std::nullopt;
  const std::string text = ScalarAt(spec, key);
  const bool is_percent = text.ends_with('%');
  const auto value = ParseInteger(is_percent ? text.substr(0, text.size() - 1) : text);
  if (!value || *value < 0 || (is_percent && *value > 100)) {
    throw Error(
        fmt::format("{} is {}; write a number of pods, or a percentage", key, Quoted(text)));
  }
  return DisruptionBudget::Amount{static_cast<int>(std::min(*value, kMostBudgetedPods)),
                                  is_percent};
}

}  // namespace

DisruptionBudget ReadBudget(const Json& object) {
  const Json& metadata = ObjectAt(object, "metadata");
  const Json& spec = ObjectAt(object, "spec");
  const Json& status = ObjectAt(object, "status");
  DisruptionBudget budget{.ns = ScalarAt(metadata, "namespace"),
                          .name = ScalarAt(metadata, "name"),
                          .min_available = ReadBudgetAmount(spec, "minAvailable"),
                          .max_unavailable = ReadBudgetAmount(spec, "maxUnavailable")};
  if (budget.ns.empty()) budget.ns = "default";
  if (const Json& selector = ObjectAt(spec, "selector"); !selector.is_null()) {
    budget.selector = ReadLabelSelector(selector);
  }
  if (IntegerAt(status, "observedGeneration") >= IntegerAt(metadata, "generation")) {
    budget.allowed = static_cast<int>(
        std::clamp<int64_t>(IntegerAt(status, "disruptionsAllowed"), 0, kMostBudgetedPods));
  }
  return budget;
}

}  // namespace slicepack
