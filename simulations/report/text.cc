#include "simulations/report/report.h"

#include <csv.h>
#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>

#include "formats/views/table.h"

namespace slicepack {
namespace {

using Cell = std::function<std::string(const Json& result)>;
using Format = std::string (*)(double);

std::string AsAmount(double value) {
  return value == std::floor(value) ? fmt::format("{:.0f}", value) : fmt::format("{:.1f}", value);
}
std::string UnlessZero(double count) { return count == 0 ? "" : AsAmount(count); }
std::string AsPercent(double value) { return fmt::format("{:.2f}%", value); }
std::string AsMoney(double value) { return fmt::format("{:.2f}", value); }
std::string AsDuration(double seconds) {
  if (seconds < 120) return AsAmount(seconds) + " s";
  return seconds < 7200 ? AsAmount(seconds / 60) + " min" : AsAmount(seconds / 3600) + " h";
}

std::optional<double> NumberAt(const Json& result, const std::string& pointer) {
  const Json::json_pointer path(pointer);
  if (!result.contains(path) || result[path].is_null()) return std::nullopt;
  return result[path].get<double>();
}

Cell Field(const std::string& pointer, Format format) {
  return [=](const Json& result) {
    const auto value = NumberAt(result, pointer);
    return value ? format(*value) : "";
  };
}

Cell PartOf(const std::string& part, const std::string& whole) {
  return [=](const Json& result) {
    const double total = *NumberAt(result, whole);
    return total == 0 ? "" : AsAmount(*NumberAt(result, part)) + " of " + AsAmount(total);
  };
}

class RowMaker {
 public:
  explicit RowMaker(const Json& results) : results_(results["results"]) {}

  // The heading appears only if a row under it does.
  void Heading(std::string text) { heading_ = std::move(text); }

  void Add(const std::string& label, const Cell& cell) {
    ResultRow row{label};
    for (const Json& result : results_) row.cells.push_back(cell(result));
    if (std::ranges::all_of(row.cells, &std::string::empty)) return;
    std::ranges::replace(row.cells, std::string(), "-");
    if (!heading_.empty()) rows_.push_back({std::exchange(heading_, "")});
    rows_.push_back(std::move(row));
  }

  std::vector<ResultRow> Finish() { return std::move(rows_); }

 private:
  const Json& results_;
  std::string heading_;
  std::vector<ResultRow> rows_;
};

void AddAllocation(const Json& results, RowMaker& rows) {
  const bool over_time = results["mode"] == "replay" || results["mode"] == "steady";
  rows.Add(over_time ? "GPUs allocated, mean" : "GPUs allocated", [](const Json& result) {
    const auto sd = NumberAt(result, "/allocatedPercentSd");
    return AsPercent(result["allocatedPercent"]) + (sd ? fmt::format(" +-{:.2f}", *sd) : "");
  });
  if (over_time) rows.Add("GPUs allocated, peak", Field("/peakPercent", AsPercent));
  if (results["mode"] == "fill") {
    rows.Add("  at 100% load", Field("/allocatedAtFullLoadPercent", AsPercent));
  }
  rows.Add("Load at the first failure", Field("/firstFailureLoadPercent", AsPercent));
  rows.Add("GPU pods placed", PartOf("/gpuPods/placed", "/gpuPods/arrived"));
  rows.Add("Other pods placed", PartOf("/cpuPods/placed", "/cpuPods/arrived"));
  rows.Add("Evictions", Field("/evictions", UnlessZero));
  rows.Add("Pods that waited", Field("/waits/podsThatWaited", AsAmount));
  rows.Add("Wait, mean", Field("/waits/meanSeconds", AsDuration));
  rows.Add("Wait, 95th percentile", Field("/waits/p95Seconds", AsDuration));
  rows.Add("Wait, longest", Field("/waits/longestSeconds", AsDuration));
}

std::string TitleOf(const Json& event) {
  return fmt::format("At {}, {}", AsDuration(event["atSeconds"]), StringAt(event, "description"));
}

void AddEventRows(const Json& events, RowMaker& rows) {
  for (size_t i = 0; i < events.size(); ++i) {
    const std::string event = fmt::format("/events/{}/", i);
    rows.Heading(TitleOf(events[i]));
    rows.Add("Pods displaced", Field(event + "displaced", AsAmount));
    rows.Add("Pods started", Field(event + "started", UnlessZero));
    rows.Add("Placed", Field(event + "placed", UnlessZero));
    rows.Add("Never placed", Field(event + "neverPlaced", UnlessZero));
    rows.Add("Not recreated", Field(event + "gone", UnlessZero));
    rows.Add("Held by a budget", Field(event + "held", UnlessZero));
    rows.Add("Longest wait", Field(event + "longestWaitSeconds", AsDuration));
  }
}

// Those that fared worst come first.
std::string RenderAffectedPods(const Json& events) {
  constexpr size_t kMostListed = 20;
  const std::map<std::string, std::string> words = {
      {"neverPlaced", "never placed"}, {"gone", "not recreated"}, {"held", "held by a budget"}};
  Table table;
  for (const Json& event : events) {
    std::vector<Json> pods = event["pods"];
    if (pods.empty()) continue;
    std::ranges::stable_sort(pods, std::greater(), [](const Json& pod) {
      return NumberAt(pod, "/waitedSeconds").value_or(HUGE_VAL);
    });
    table.AddNote("");
    table.AddNote(TitleOf(event) + ":");
    table.AddRow({"  POD", "FROM", "TO", "WAITED"});
    for (const Json& pod : std::span(pods).first(std::min(pods.size(), kMostListed))) {
      table.AddRow(
          {"  " + StringAt(pod, "pod"), pod["from"].is_null() ? "-" : StringAt(pod, "from"),
           pod["to"].is_null() ? "-" : StringAt(pod, "to"),
           pod["to"].is_null() ? words.at(pod["fate"]) : AsDuration(pod["waitedSeconds"])});
    }
    if (pods.size() > kMostListed) {
      table.AddNote(fmt::format("  and {} more, in --output json", pods.size() - kMostListed));
    }
  }
  return table.Render();
}

void AddCluster(const Json& before, RowMaker& rows) {
  rows.Heading("Once the last pod has arrived");
  rows.Add("GPU memory allocated", [](const Json& result) {
    const double total = result["cluster"]["memoryMiB"];
    return total == 0 ? ""
                      : AsPercent(100 * *NumberAt(result, "/cluster/allocatedMemoryMiB") / total);
  });
  rows.Add("GPUs in use", PartOf("/cluster/gpusInUse", "/cluster/gpus"));
  rows.Add("Nodes in use", PartOf("/cluster/nodesInUse", "/cluster/nodes"));
  rows.Add("Hourly cost of those", Field("/cluster/hourlyCostInUse", AsMoney));
  rows.Add("Hourly cost of empty nodes", Field("/cluster/hourlyCostEmpty", AsMoney));
  if (before.is_null()) return;

  rows.Heading(fmt::format("Against the input, with {} GPUs and {} nodes in use",
                           AsAmount(before["gpusInUse"]), AsAmount(before["nodesInUse"])));
  const auto saved = [&](const char* key, Format format) -> Cell {
    return [&before, key, format](const Json& result) {
      const Json& now = result["cluster"][key];
      return now.is_null() ? "" : format(before[key].get<double>() - now.get<double>());
    };
  };
  rows.Add("GPUs freed", saved("gpusInUse", AsAmount));
  rows.Add("Nodes freed", saved("nodesInUse", AsAmount));
  rows.Add("Hourly cost saved", saved("hourlyCostInUse", AsMoney));
}

void AddCauses(const Json& results, RowMaker& rows) {
  rows.Heading("Free GPUs, as a typical pod finds them");
  for (const auto& [cause, words] : std::initializer_list<std::pair<std::string, const char*>>{
           {"usable", "Usable"},
           {"share", "Too little share left"},
           {"gpuMemory", "Too little GPU memory left"},
           {"clients", "No client slot left"},
           {"count", "Too few on one node"},
           {"cpu", "No CPU left beside them"},
           {"hostMemory", "No host memory left beside them"},
           {"otherPods", "Blocked by other pods"},
           {"unsuitable", "Wrong model, node or health"}}) {
    rows.Add(words, Field("/cluster/freeGpusByCause/" + cause, [](double gpus) {
               return gpus < 0.05 ? "" : fmt::format("{:.1f}", gpus);
             }));
  }
  rows.Heading("Pods not placed, because the nearest node");
  Json reasons = Json::object();
  for (const Json& result : results["results"]) reasons.update(result["unplacedByReason"]);
  for (const auto& entry : reasons.items()) {
    constexpr std::string_view kSubject = "node(s) ";
    rows.Add(entry.key().substr(kSubject.size()), [&](const Json& result) {
      const Json& count = At(result["unplacedByReason"], entry.key());
      return count.is_null() ? "" : AsAmount(count);
    });
  }
}

// A spreadsheet would run a cell that starts like a formula.
std::string CsvCell(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
  csv_write(quoted.data(), quoted.size(), text.data(), text.size());
  return quoted;
}

}  // namespace

std::string DescribeStudy(const Json& results) {
  const Json& first = results["results"][0];
  const std::string load = Field("/loadPercent", AsAmount)(results);
  std::string how = "Each pod once, in file order";
  if (results["mode"] == "fill") how = "Pods in random order, up to " + load + "% load";
  if (results["mode"] == "replay") how = "Pods at their own times, with a queue";
  if (results["mode"] == "steady") how = "Pods that come and go at " + load + "% load";
  const size_t seeds = first["runs"].size();
  return fmt::format("{}, on {} nodes with {} GPUs{}.", how, AsAmount(first["cluster"]["nodes"]),
                     AsAmount(first["cluster"]["gpus"]),
                     seeds > 1 ? fmt::format("; means of {} seeds", seeds) : "");
}

std::vector<ResultRow> ResultRows(const Json& results) {
  RowMaker rows(results);
  rows.Add("Policy", [](const Json& result) { return result["policy"].get<std::string>(); });
  AddAllocation(results, rows);
  AddEventRows(results["results"][0]["events"], rows);
  // In the other modes, the pods are not those of the input.
  AddCluster(results["mode"] == "in-order" ? results["before"] : Json(), rows);
  AddCauses(results, rows);
  return rows.Finish();
}

std::string RenderResults(const Json& results) {
  Table table;
  table.AddNote(DescribeStudy(results));
  table.AddNote("");
  std::string indent;
  for (ResultRow& row : ResultRows(results)) {
    if (row.cells.empty()) {
      table.AddNote("");
      table.AddNote(row.label + ":");
      indent = "  ";
      continue;
    }
    row.cells.insert(row.cells.begin(), indent + row.label);
    table.AddRow(std::move(row.cells));
  }
  const Json& first = results["results"][0];
  const bool is_one_run = results["results"].size() == 1 && first["runs"].size() == 1;
  return table.Render() + (is_one_run ? RenderAffectedPods(first["events"]) : "");
}

std::string RenderPlacements(const std::vector<Outcome::Row>& rows) {
  std::string csv = "pod,node,gpus\n";
  for (const Outcome::Row& row : rows) {
    csv += fmt::format("{},{},{}\n", CsvCell(row.pod), CsvCell(row.node), fmt::join(row.gpus, ";"));
  }
  return csv;
}

}  // namespace slicepack
