#include "simulations/report/report.h"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

namespace slicepack {
namespace {

Json StockDocument(const ClusterTotals& stock) {
  Json free = Json::object();
  for (const auto& [cause, gpus] : stock.free_by_cause) free[cause] = Figure(gpus);
  return {{"gpus", stock.gpus},
          {"gpusInUse", stock.gpus_in_use},
          {"capacityGpus", Figure(stock.capacity)},
          {"allocatedGpus", Figure(stock.allocated)},
          {"memoryMiB", Figure(stock.memory_capacity_mib)},
          {"allocatedMemoryMiB", Figure(stock.memory_allocated_mib)},
          {"nodes", stock.nodes},
          {"nodesInUse", stock.nodes_in_use},
          {"hourlyCostInUse", Figure(stock.hourly_cost_in_use)},
          {"hourlyCostEmpty", Figure(stock.hourly_cost_empty)},
          {"freeGpusByCause", std::move(free)}};
}

Json RunDocument(const Outcome& run) {
  Json document = {
      {"allocatedPercent", Figure(run.allocated_percent)},
      {"peakPercent", Figure(run.peak_percent)},
      {"allocatedAtFullLoadPercent", Figure(run.AllocatedAt(100))},
      {"firstFailureLoadPercent", Figure(run.first_failure_percent)},
      {"gpuPods", {{"arrived", run.gpu_pods.arrived}, {"placed", run.gpu_pods.placed}}},
      {"cpuPods", {{"arrived", run.cpu_pods.arrived}, {"placed", run.cpu_pods.placed}}},
      {"evictions", run.evictions},
      {"unplacedByReason", run.unplaced_by_reason},
      {"waits", nullptr},
      {"cluster", StockDocument(run.stock)}};
  if (run.waits) {
    document["waits"] = {{"podsThatWaited", run.waits->pods_that_waited},
                         {"meanSeconds", Figure(run.waits->mean_s)},
                         {"medianSeconds", Figure(run.waits->median_s)},
                         {"p95Seconds", Figure(run.waits->p95_s)},
                         {"longestSeconds", Figure(run.waits->longest_s)}};
  }
  return document;
}

// Averages objects member by member. A missing member counts as 0, and a null is left out.
Json MeanOf(std::vector<Json> values) {
  std::erase(values, nullptr);
  if (values.empty()) return nullptr;
  if (std::ranges::all_of(values, &Json::is_number)) {
    double sum = 0;
    for (const Json& value : values) sum += value.get<double>();
    return Figure(sum / static_cast<double>(values.size()));
  }
  Json mean = Json::object();
  for (const Json& value : values) mean.update(value);
  for (const auto& [key, member] : mean.items()) {
    std::vector<Json> members;
    members.reserve(values.size());
    for (const Json& value : values) members.push_back(value.contains(key) ? value[key] : Json(0));
    member = MeanOf(std::move(members));
  }
  return mean;
}

Json MeanCurve(const std::vector<Outcome>& runs) {
  std::map<double, std::vector<Json>> by_x;
  for (const Outcome& run : runs) {
    for (const auto& [x, percent] : run.curve) by_x[x].emplace_back(percent);
  }
  Json curve = Json::array();
  for (const auto& [x, percents] : by_x) curve.push_back({Figure(x), MeanOf(percents)});
  return curve;
}

Json EventFigures(const Outcome::Aftermath& event) {
  const auto having = [&](Outcome::Fate fate) {
    return std::ranges::count(event.pods, fate, &Outcome::Affected::fate);
  };
  const auto started = std::ranges::count(event.pods, "", &Outcome::Affected::from);
  const auto placed = having(Outcome::Fate::kPlaced);
  double total = 0;
  double longest = 0;
  for (const Outcome::Affected& pod : event.pods) {
    total += pod.waited_s;
    longest = std::max(longest, pod.waited_s);
  }
  return {{"displaced", std::ssize(event.pods) - started - having(Outcome::Fate::kHeld)},
          {"started", started},
          {"placed", placed},
          {"neverPlaced", having(Outcome::Fate::kNeverPlaced)},
          {"gone", having(Outcome::Fate::kGone)},
          {"held", having(Outcome::Fate::kHeld)},
          {"meanWaitSeconds", placed == 0 ? Json() : Figure(total / static_cast<double>(placed))},
          {"longestWaitSeconds", placed == 0 ? Json() : Figure(longest)}};
}

// The figures are means over `runs`, and the names are those of the first.
Json EventsDocument(std::span<const Outcome> runs) {
  constexpr std::array kFateNames = {"placed", "neverPlaced", "gone", "held"};
  Json events = Json::array();
  for (const Outcome::Aftermath& event : runs[0].events) {
    std::vector<Json> figures;
    for (const Outcome& run : runs) figures.push_back(EventFigures(run.events[events.size()]));
    Json document = MeanOf(std::move(figures));
    document.update({{"atSeconds", Figure(event.at_s)},
                     {"action", Event::kActionNames[static_cast<int>(event.action)]},
                     {"description", event.description},
                     {"nodes", event.nodes},
                     {"pods", Json::array()}});
    for (const Outcome::Affected& pod : event.pods) {
      document["pods"].push_back(
          {{"pod", pod.pod},
           {"from", TextOrNull(pod.from)},
           {"to", TextOrNull(pod.to)},
           {"fate", kFateNames[static_cast<int>(pod.fate)]},
           {"waitedSeconds", pod.to.empty() ? Json() : Figure(pod.waited_s)}});
    }
    events.push_back(std::move(document));
  }
  return events;
}

Json SeriesDocument(const Study::Series& series) {
  std::vector<Json> runs;
  runs.reserve(series.runs.size());
  for (const Outcome& run : series.runs) runs.push_back(RunDocument(run));
  Json document = MeanOf(runs);
  double squares = 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    runs[i]["seed"] = series.runs[i].experiment.seed;
    runs[i]["events"] = EventsDocument({&series.runs[i], 1});
    squares +=
        std::pow(series.runs[i].allocated_percent - document["allocatedPercent"].get<double>(), 2);
  }
  document["allocatedPercentSd"] =
      runs.size() < 2 ? Json() : Figure(std::sqrt(squares / static_cast<double>(runs.size() - 1)));
  document["policy"] = series.policy;
  document["curve"] = MeanCurve(series.runs);
  document["events"] = EventsDocument(series.runs);
  document["runs"] = std::move(runs);
  return document;
}

}  // namespace

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json Figure(std::optional<double> value) {
  if (!value) return nullptr;
  const double rounded = std::round(*value * 1e4) / 1e4;
  return rounded == std::floor(rounded) ? Json(std::llround(rounded)) : Json(rounded);
}

Json ResultsDocument(const Study& study) {
  constexpr std::array kModeNames = {"in-order", "fill", "replay", "steady"};
  const Experiment& experiment = study.series.at(0).runs.at(0).experiment;
  const bool has_load = experiment.mode == Mode::kFill || experiment.mode == Mode::kSteady;
  Json results = Json::array();
  for (const Study::Series& series : study.series) results.push_back(SeriesDocument(series));
  return {{"version", 1},
          {"mode", kModeNames[static_cast<int>(experiment.mode)]},
          {"loadPercent", has_load ? Figure(100 * experiment.load) : Json()},
          {"before", study.before ? StockDocument(*study.before) : Json()},
          {"results", std::move(results)},
          {"warnings", study.warnings}};
}

}  // namespace slicepack
