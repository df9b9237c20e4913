// The results in sentences. They take each saving from the document, which alone decides whether
// one may be claimed.
#include "simulations/report/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>
#include <utility>

#include "formats/codec/messages.h"
#include "simulations/report/wording.h"

namespace slicepack {
namespace {

// "a, b and c".
std::string Enumerated(const std::vector<std::string>& items) {
  if (items.size() == 1) return items[0];
  return fmt::format("{} and {}", fmt::join(std::span(items).first(items.size() - 1), ", "),
                     items.back());
}

// "1 pod is" or "2 pods are".
std::string PodsThat(double count, std::string_view singular, std::string_view plural) {
  return fmt::format("{} {}", AmountOf(count, "pod"), count == 1 ? singular : plural);
}

std::string SizeOf(const Json& cluster) {
  return AmountOf(cluster["nodes"], "node") + " with " + AmountOf(cluster["gpus"], "GPU");
}

// "saves 2 GPUs and 3.90 an hour, and takes 1 node more".
std::string SavingInWords(const Json& saving) {
  std::vector<std::string> less;
  std::vector<std::string> more;
  const auto add = [&](double amount, std::string words) {
    if (amount != 0) (amount > 0 ? less : more).push_back(std::move(words));
  };
  const double gpus = saving["gpus"];
  const double nodes = saving["nodes"];
  const double cost = saving["hourlyCost"].is_null() ? 0 : saving["hourlyCost"].get<double>();
  add(gpus, AmountOf(std::abs(gpus), "GPU"));
  add(nodes, AmountOf(std::abs(nodes), "node"));
  add(cost, AsMoney(std::abs(cost)) + " an hour");
  if (more.empty()) return less.empty() ? "saves nothing" : "saves " + Enumerated(less);
  return (less.empty() ? "" : "saves " + Enumerated(less) + ", but ") + "takes another " +
         Enumerated(more);
}

std::string PlacedClause(const Json& result) {
  const double arrived =
      result["gpuPods"]["arrived"].get<double>() + result["cpuPods"]["arrived"].get<double>();
  const double unplaced = result["unplaced"]["pods"];
  if (arrived == 0) return "no pod needs a place";
  if (unplaced == 0) return "every pod is placed";
  // After an event, they may have run until then.
  std::string text = fmt::format("{} of {} {} {}", AsAmount(unplaced), AmountOf(arrived, "pod"),
                                 unplaced == 1 ? "is" : "are",
                                 result["events"].empty() ? "not placed" : "left without a place");
  const double gpus = result["unplaced"]["gpus"];
  if (gpus == 0) return text;
  return text + fmt::format(", asking for {} GPU{}", AsGpuAmount(gpus), gpus == 1 ? "" : "s");
}

// Names the worst loss, which the listings have first.
std::string ExampleClause(const Json& result) {
  if (result["unplacedPods"].empty() || result["runs"].size() > 1) return "";
  return fmt::format(" ({}{})", StringAt(result["unplacedPods"][0], "pod"),
                     result["unplaced"]["pods"] == 1 ? "" : " among them");
}

std::string UseSentence(const Json& cluster) {
  const Json& cost = cluster["hourlyCostInUse"];
  return fmt::format(" The pods that run use {} and {}{}.", AmountOf(cluster["gpusInUse"], "GPU"),
                     AmountOf(cluster["nodesInUse"], "node"),
                     cost.is_null() ? "" : ", for " + AsMoney(cost) + " an hour");
}

std::string WaitSentences(const Json& result) {
  double displaced = 0;
  double gone = 0;
  double held = 0;
  for (const Json& event : result["events"]) {
    displaced += event["displaced"].get<double>();
    gone += event["gone"].get<double>();
    held += event["held"].get<double>();
  }
  std::string text;
  if (!result["events"].empty()) {
    text = " Events displace " + (displaced == 0 ? "no pod" : AmountOf(displaced, "pod"));
    text += gone == 0 ? "." : ", and " + PodsThat(gone, "is", "are") + " not recreated.";
  }
  if (held > 0) text += " Disruption budgets hold " + AmountOf(held, "pod") + " on draining nodes.";
  const Json& waits = result["waits"];
  if (waits["longestSeconds"] == 0) {
    return result["unplaced"]["pods"] == 0 ? text + " No pod waits." : text;
  }
  const double delayed =
      waits["podsThatWaited"].get<double>() - result["unplaced"]["pods"].get<double>();
  return text + fmt::format(" {} delayed, by up to {}.", PodsThat(delayed, "is", "are"),
                            AsDuration(waits["longestSeconds"]));
}

std::string AgainstInputSentence(const Json& against) {
  if (against["saving"].is_null()) {
    const bool drops = against["dropped"] != 0;
    return fmt::format(" No saving is claimed, since {} {}.",
                       PodsThat(against[drops ? "dropped" : "removed"], "that ran in the input is",
                                "that ran in the input are"),
                       drops ? "dropped" : "removed by --set");
  }
  std::vector<std::string> changes;
  if (against["moved"] != 0) changes.push_back(AmountOf(against["moved"], "pod") + " moved");
  if (against["added"] != 0) changes.push_back(AmountOf(against["added"], "pod") + " added");
  return fmt::format(" Against the input, {}that {}.",
                     changes.empty() ? "" : "with " + Enumerated(changes) + ", ",
                     SavingInWords(against["saving"]));
}

bool OnlyLooksCheaper(const Json& result, const Json& best) {
  const auto is_less = [&](const char* key) {
    return result["cluster"][key] < best["cluster"][key];
  };
  return !RunsSamePods(result, best) &&
         (is_less("gpusInUse") || is_less("nodesInUse") || is_less("hourlyCostInUse"));
}

// What follows "Under POLICY, ".
std::string AccountOf(const Json& results, const Json& result, const Json& best) {
  if (!results["loadPercent"].is_null()) {
    return fmt::format(
        "{} of the GPUs are allocated {}, and {}.", AsPercent(result["allocatedPercent"]),
        results["mode"] == "fill" ? "at the end" : "on average", PlacedClause(result));
  }
  std::string text = PlacedClause(result) + ExampleClause(result) + ".";
  if (results["mode"] == "replay") return text + WaitSentences(result);
  text += UseSentence(result["cluster"]);
  if (!result["againstInput"].is_null()) {
    text += AgainstInputSentence(result["againstInput"]);
    if (result["againstInput"]["saving"].is_null()) return text;
  }
  if (!OnlyLooksCheaper(result, best)) return text;
  return text + fmt::format(" That is no saving over {}, under which other pods run.",
                            StringAt(best, "policy"));
}

// "" if none is, and if each seed chooses its own.
std::string LostNodesFinding(const Json& result) {
  constexpr size_t kMostNamedNodes = 8;
  std::vector<std::string> nodes;
  for (const Json& event : result["events"]) {
    if (event["action"] != "lose" && event["action"] != "drain") continue;
    for (const Json& node : event["nodes"]) nodes.push_back(node);
  }
  if (nodes.empty() || result["runs"].size() > 1) return "";
  return fmt::format("Nodes lost or drained: {}.", SomeOf(nodes, kMostNamedNodes));
}

}  // namespace

std::string DescribeStudy(const Json& results) {
  const Json& first = results["results"][0];
  const Json& input = results["input"];
  const std::string load = results["loadPercent"].is_null() ? "" : AsAmount(results["loadPercent"]);
  std::string how = "Each pod once, in file order";
  if (results["mode"] == "fill") how = "Pods in random order, up to " + load + "% load";
  if (results["mode"] == "replay") how = "Pods at their own times, with a queue";
  if (results["mode"] == "steady") how = "Pods that come and go at " + load + "% load";
  std::string text = how + ", on " + SizeOf(input);
  if (const size_t events = first["events"].size(); events > 0) {
    text += " before " + Counted(static_cast<int64_t>(events), "event");
  }
  if (const size_t seeds = first["runs"].size(); seeds > 1) {
    text += fmt::format("; means of {} seeds", seeds);
  }
  if (input["runningPods"] == 0) return text + ".";
  return text + (results["repack"] == true
                     ? ". Running pods are placed afresh."
                     : ". Running pods are not repacked; --repack would do that.");
}

std::vector<std::string> FindingsOf(const Json& results) {
  const std::vector<const Json*> ranked = RankedResults(results);
  const Json& best = *ranked[0];
  // Policies of which the same is to be said share a finding.
  using Account = std::pair<std::string, std::vector<std::string>>;
  std::vector<Account> accounts;
  for (const Json* result : ranked) {
    const std::string text = AccountOf(results, *result, best);
    auto account = std::ranges::find(accounts, text, &Account::first);
    if (account == accounts.end()) account = accounts.insert(account, {text, {}});
    account->second.push_back(StringAt(*result, "policy"));
  }
  std::vector<std::string> findings;
  findings.reserve(accounts.size() + 2);
  for (const auto& [text, policies] : accounts) {
    findings.push_back(fmt::format("Under {}, {}", Enumerated(policies), text));
  }
  if (!best["savingOverNoSharing"].is_null()) {
    findings.push_back(fmt::format("For the same pods as under {}, {} {}.", kNoSharing,
                                   StringAt(best, "policy"),
                                   SavingInWords(best["savingOverNoSharing"])));
  }
  if (std::string lost = LostNodesFinding(best); !lost.empty()) findings.push_back(std::move(lost));
  return findings;
}

}  // namespace slicepack
