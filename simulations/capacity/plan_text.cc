#include "simulations/capacity/plan_output.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "formats/codec/messages.h"
#include "formats/views/table.h"
#include "model/util/text.h"
#include "simulations/capacity/kubectl.h"

namespace slicepack {
namespace {

constexpr size_t kMostNamedNodes = 8;
constexpr double kNearItsBound = 0.9;

std::string Money(double amount) { return fmt::format("{:.2f}", amount); }

std::string Paragraph(const std::string& text) { return "\n" + OneLine(text) + "\n"; }

// Counts one more thing that has `reason`. The first such thing is kept as the example.
void CountReason(const std::string& reason, const std::string& example,
                 std::vector<Unplaced>& rows) {
  auto row = std::ranges::find(rows, reason, &Unplaced::reason);
  if (row == rows.end()) row = rows.insert(row, {reason, 0, example});
  ++row->pods;
}

std::string RenderReasons(const std::string& heading, const std::vector<Unplaced>& rows) {
  if (rows.empty()) return "";
  Table table;
  table.AddRow({heading, "BECAUSE", "SUCH AS"});
  for (const auto& [reason, count, example] : rows)
    table.AddRow({std::to_string(count), reason, example});
  return "\n" + table.Render();
}

// They go with the plan, since standard error is lost when the plan is saved or passed on.
std::string RenderCaveats(const std::vector<std::string>& warnings) {
  std::string text = warnings.empty() ? "" : Paragraph("Keep in mind:");
  for (const std::string& warning : warnings) text += "- " + OneLine(warning) + "\n";
  return text;
}

std::string RenderCommands(const std::string& heading, const std::vector<std::string>& commands) {
  if (commands.empty()) return "";
  return Paragraph(heading) + fmt::format("{}\n", fmt::join(commands, " &&\n"));
}

std::string RenderMix(const SizePlan& plan) {
  Table table;
  table.AddRow({"TYPE", "NODES", "GPUS", "HOURLY", "MONTHLY"});
  int64_t nodes = 0;
  int64_t gpus = 0;
  const auto add = [&](const std::string& name, int64_t count, int64_t cards, double hourly) {
    table.AddRow({name, std::to_string(count), std::to_string(cards), Money(hourly),
                  Money(hourly * kHoursPerMonth)});
  };
  for (size_t t = 0; t < plan.types.size(); ++t) {
    const int count = plan.shared.counts[t];
    const int64_t cards = count * std::ssize(plan.types[t].node.gpus);
    if (count > 0)
      add(plan.types[t].name, count, cards, count * plan.types[t].hourly_price.value());
    nodes += count;
    gpus += cards;
  }
  add("Total", nodes, gpus, plan.shared.hourly);
  return "\n" + table.Render();
}

std::string RenderComparisons(const SizePlan& plan) {
  const Purchase& shared = plan.shared;
  const double gap = shared.hourly - shared.lower_bound;
  std::string text = Paragraph(
      gap < 1e-6
          ? "No mix of these types costs less."
          : fmt::format(
                "No mix costs less than {} an hour, however it is packed: {:.1f}% under this one.",
                Money(shared.lower_bound), 100 * gap / shared.hourly));
  if (!plan.unshared) return text;
  const Purchase& whole = *plan.unshared;
  text += fmt::format("At a whole GPU a pod: {}, {} a month",
                      Counted(std::accumulate(whole.counts.begin(), whole.counts.end(), 0), "node"),
                      Money(whole.hourly * kHoursPerMonth));
  const std::optional<double> saving = plan.HourlySaving();
  if (!saving) {
    return text + fmt::format(
                      ", for {}. The two mixes do not place the same pods, so their costs do not "
                      "compare.\n",
                      Counted(whole.placed, "pod"));
  }
  if (*saving <= 1e-6) return text + ".\n";
  text += fmt::format(". Sharing saves {} a month, or {:.0f}%.\n", Money(*saving * kHoursPerMonth),
                      100 * (1 - shared.hourly / whole.hourly));
  if (whole.lower_bound >= kNearItsBound * whole.hourly) return text;
  return text +
         fmt::format("It may save less: the search did not rule out whole GPUs for {} a month.\n",
                     Money(whole.lower_bound * kHoursPerMonth));
}

std::string HeadlineOf(const DefragPlan& plan, const std::string& policy) {
  const std::string moves =
      fmt::format("With {} under {}", Counted(std::ssize(plan.moves), "move"), policy);
  if (plan.room) {
    const auto& [pod, node, reason] = *plan.room;
    if (node.empty())
      return fmt::format("No moves were found that make room for {}: the nearest {}.", pod, reason);
    if (plan.moves.empty()) return fmt::format("{} needs no move: it fits on {}.", pod, node);
    return fmt::format("{}, {} fits on {}.", moves, pod, node);
  }
  if (plan.moves.empty()) return "No moves were found that empty a node.";
  return fmt::format("{}, {} with {} can go{}: {}.", moves,
                     Counted(std::ssize(plan.freed_nodes), "node"), Counted(plan.freed_gpus, "GPU"),
                     plan.hourly_saving
                         ? ", for " + Money(*plan.hourly_saving * kHoursPerMonth) + " less a month"
                         : "",
                     SomeOf(plan.freed_nodes, kMostNamedNodes));
}

std::string CutInWords(const Cut& cut) {
  if (cut.contains(kWholeCard)) return "whole";
  std::vector<std::string> slices;
  for (const auto& [profile, count] : cut) slices.push_back(fmt::format("{} x {}", count, profile));
  return cut.empty() ? "no slices" : fmt::format("{}", fmt::join(slices, ", "));
}

}  // namespace

std::string Describe(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::kSystem:
      return "it has a system pod";
    case Obstacle::kNoController:
      return "a pod has no controller to recreate it";
    case Obstacle::kGang:
      return "a pod is in a gang, and gangs are not moved";
    case Obstacle::kOptedOut:
      return "a pod is marked as not to be evicted";
    case Obstacle::kNoRetry:
      return "a pod's Job has no retry left";
    case Obstacle::kUnknownController:
      return "a pod's controller may not recreate it; see --move-unchecked";
    case Obstacle::kLocalData:
      return "a pod keeps data on the node; see --move-unchecked";
    case Obstacle::kLastingNode:
      return "it is marked as not to be removed";
    case Obstacle::kUnchecked:
      return "a pod needs what is not modelled; see --move-unchecked";
    case Obstacle::kNotYetPlaced:
      return "a pending pod is about to go there";
    case Obstacle::kTwoBudgets:
      return "a pod has two disruption budgets";
    case Obstacle::kBudget:
      return "a disruption budget allows too few evictions";
    case Obstacle::kMaxMoves:
      return "--max-moves allows too few";
    case Obstacle::kNone:
    case Obstacle::kNoRoom:
      break;
  }
  return "its pods find no room elsewhere";
}

std::string PlanAsText(const SizePlan& plan, const PlanContext& context) {
  std::string text;
  if (plan.kept_nodes > 0) {
    text = fmt::format("Keeping {}, with room for {}.\n", Counted(plan.kept_nodes, "node"),
                       Counted(plan.fitting_pods, "pending pod"));
  }
  if (plan.shared.placed == 0) {
    text += plan.shared.unplaced.empty() ? "No pod needs a new node.\n"
                                         : "No node of these types would help.\n";
  } else {
    text += fmt::format("Under {}, these new nodes hold {}:\n", context.policy,
                        Counted(plan.shared.placed, "pod"));
    text += RenderMix(plan) + RenderComparisons(plan);
  }
  return text + RenderReasons("PODS LEFT", plan.shared.unplaced) + RenderCaveats(context.warnings);
}

std::string PlanAsText(const DefragPlan& plan, const PlanContext& context) {
  std::string text = OneLine(HeadlineOf(plan, context.policy)) + "\n";
  if (!plan.empty_nodes.empty())
    text += OneLine("Empty already: " + SomeOf(plan.empty_nodes, kMostNamedNodes)) + ".\n";
  if (!plan.moves.empty()) {
    Table table;
    table.AddRow({"POD", "FROM", "TO"});
    for (const auto& [pod, from, to] : plan.moves) table.AddRow({pod->FullName(), from, to});
    text += "\n" + table.Render();
  }
  std::vector<Unplaced> kept;
  for (const auto& [node, obstacle, pod] : plan.kept_nodes) {
    CountReason(Describe(obstacle), pod.empty() ? node : fmt::format("{} ({})", node, pod), kept);
  }
  return text + RenderReasons("NODES KEPT", kept) + RenderCaveats(context.warnings) +
         RenderCommands(
             "Run these, and uncordon the nodes if one fails or a new pod stays pending:",
             CommandsFor(plan));
}

std::string PlanAsText(const MigPlan& plan, const PlanContext& context,
                       const std::string& config_file) {
  const std::string placed = fmt::format("{} places {} of {}", context.policy, plan.placed,
                                         Counted(plan.pending, "pending GPU pod"));
  std::string text =
      plan.changes.empty()
          ? fmt::format("With the present layouts, {}. No better ones were found.\n", placed)
          : fmt::format("With these layouts, {}, up from {}:\n", placed, plan.placed_before);
  if (!plan.changes.empty()) {
    Table table;
    table.AddRow({"NODE", "GPU", "NOW", "PLANNED"});
    for (const MigPlan::Change& change : plan.changes) {
      for (size_t i = 0; i < change.after.size(); ++i) {
        if (change.before[i] == change.after[i]) continue;
        table.AddRow({change.node, std::to_string(change.indexes[i]), CutInWords(change.before[i]),
                      CutInWords(change.after[i])});
      }
    }
    text += "\n" + table.Render();
  }
  std::vector<Unplaced> skipped;
  for (const auto& [node, reason] : plan.skipped) CountReason(reason, node, skipped);
  text += RenderReasons("PODS LEFT", plan.unplaced) + RenderReasons("NODES LEFT ALONE", skipped) +
          RenderCaveats(context.warnings);
  if (plan.changes.empty()) return text;
  text += config_file.empty()
              ? Paragraph("The mig-parted configuration:") + MigPartedConfig(plan)
              : Paragraph("The mig-parted configuration is in " + config_file + ".");
  return text + RenderCommands("Add its entries to the MIG manager's ConfigMap, then run:",
                               CommandsFor(plan));
}

}  // namespace slicepack
