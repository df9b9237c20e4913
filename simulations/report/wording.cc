#include "simulations/report/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

namespace slicepack {

std::string AsAmount(double value) {
  return value == std::floor(value) ? fmt::format("{:.0f}", value) : fmt::format("{:.1f}", value);
}

std::string AsGpuAmount(double gpus) {
  const double scale = gpus < 1 ? 1000 : 100;
  return fmt::format("{}", std::round(gpus * scale) / scale);
}

std::string AsPercent(double value) { return fmt::format("{:.2f}%", value); }
std::string AsMoney(double value) { return fmt::format("{:.2f}", value); }

std::string AmountOf(double value, std::string_view noun) {
  return fmt::format("{} {}{}", AsAmount(value), noun, value == 1 ? "" : "s");
}

std::string AsDuration(double seconds) {
  if (seconds < 120) return AsAmount(seconds) + " s";
  return seconds < 7200 ? AsAmount(seconds / 60) + " min" : AsAmount(seconds / 3600) + " h";
}

std::string AsTime(double seconds) {
  const double hours = seconds < 7200 ? 0 : std::floor(seconds / 3600);
  const double minutes = seconds < 120 ? 0 : std::floor(seconds / 60) - 60 * hours;
  const double rest = seconds - 3600 * hours - 60 * minutes;
  std::string text;
  if (hours > 0) text += fmt::format(" {:.0f} h", hours);
  if (minutes > 0) text += fmt::format(" {:.0f} min", minutes);
  if (rest > 0 || text.empty()) text += fmt::format(" {:g} s", rest);
  return text.substr(1);
}

std::string TitleOf(const Json& event) {
  return fmt::format("At {}, {}", AsTime(event["atSeconds"]), StringAt(event, "description"));
}

std::string WithoutSubject(std::string_view reason) {
  constexpr std::string_view kSubject = "node(s) ";
  if (reason.starts_with(kSubject)) reason.remove_prefix(kSubject.size());
  return std::string(reason);
}

bool RunsSamePods(const Json& result, const Json& other) {
  const Json& policies = result["samePodsAs"];
  return std::find(policies.begin(), policies.end(), other["policy"]) != policies.end();
}

std::vector<const Json*> RankedResults(const Json& results) {
  // Under a load, pods are left out on purpose, and the allocation is the measure.
  const bool has_load = !results["loadPercent"].is_null();
  const auto number = [](const Json& value) { return value.is_null() ? 0 : value.get<double>(); };
  std::vector<const Json*> ranked;
  ranked.reserve(results["results"].size());
  for (const Json& result : results["results"]) ranked.push_back(&result);
  std::ranges::stable_sort(ranked, {}, [&](const Json* result) {
    const Json& unplaced = result->at("unplaced");
    const Json& cluster = result->at("cluster");
    return std::array{has_load ? -number(result->at("allocatedPercent")) : number(unplaced["gpus"]),
                      number(unplaced["pods"]),
                      number(At(result->at("waits"), "meanSeconds")),
                      number(cluster["hourlyCostInUse"]),
                      number(cluster["nodesInUse"]),
                      number(cluster["gpusInUse"])};
  });
  return ranked;
}

}  // namespace slicepack
