#include "simulations/capacity/plan_output.h"

#include <nlohmann/json.hpp>
#include <optional>

#include "simulations/capacity/kubectl.h"
#include "simulations/report/report.h"

namespace slicepack {
namespace {

std::string Finished(Json document, const PlanContext& context) {
  document.update({{"version", 1}, {"policy", context.policy}, {"warnings", context.warnings}});
  return DumpJson(document, 2) + "\n";
}

Json UnplacedDocument(const std::vector<Unplaced>& unplaced) {
  Json rows = Json::array();
  for (const auto& [reason, pods, example] : unplaced) {
    rows.push_back({{"reason", reason}, {"pods", pods}, {"example", example}});
  }
  return rows;
}

Json PurchaseDocument(const Purchase& purchase, const std::vector<NodeTemplate>& types) {
  Json nodes = Json::array();
  for (size_t t = 0; t < types.size(); ++t) {
    nodes.push_back({{"type", types[t].name},
                     {"count", purchase.counts[t]},
                     {"gpusEach", types[t].node.gpus.size()},
                     {"hourlyPrice", Figure(types[t].hourly_price)}});
  }
  return {{"nodes", std::move(nodes)},
          {"hourlyCost", Figure(purchase.hourly)},
          {"monthlyCost", Figure(purchase.hourly * kHoursPerMonth)},
          {"lowerBoundHourlyCost", Figure(purchase.lower_bound)},
          {"placedPods", purchase.placed},
          {"unplaced", UnplacedDocument(purchase.unplaced)}};
}

// Null for a whole card.
Json CutDocument(const Cut& cut) { return cut.contains(kWholeCard) ? Json() : Json(cut); }

}  // namespace

std::string PlanAsJson(const SizePlan& plan, const PlanContext& context) {
  Json document = PurchaseDocument(plan.shared, plan.types);
  std::optional<double> saving = plan.HourlySaving();
  if (saving) *saving *= kHoursPerMonth;
  document.update(
      {{"monthlySaving", Figure(saving)},
       {"keptNodes", plan.kept_nodes},
       {"podsOnKeptNodes", plan.fitting_pods},
       {"wholeGpus", plan.unshared ? PurchaseDocument(*plan.unshared, plan.types) : Json()}});
  return Finished(std::move(document), context);
}

std::string PlanAsJson(const DefragPlan& plan, const PlanContext& context) {
  Json document = {{"moves", Json::array()},
                   {"freedNodes", plan.freed_nodes},
                   {"freedGpus", plan.freed_gpus},
                   {"hourlySaving", Figure(plan.hourly_saving)},
                   {"emptyNodes", plan.empty_nodes},
                   {"keptNodes", Json::array()},
                   {"room", nullptr},
                   {"commands", CommandsFor(plan)}};
  for (const auto& [pod, from, to] : plan.moves) {
    document["moves"].push_back({{"pod", pod->FullName()}, {"from", from}, {"to", to}});
  }
  for (const auto& [node, obstacle, pod] : plan.kept_nodes) {
    document["keptNodes"].push_back(
        {{"node", node}, {"reason", Describe(obstacle)}, {"pod", TextOrNull(pod)}});
  }
  if (plan.room) {
    document["room"] = {{"pod", plan.room->pod},
                        {"node", TextOrNull(plan.room->node)},
                        {"reason", TextOrNull(plan.room->reason)}};
  }
  return Finished(std::move(document), context);
}

std::string PlanAsJson(const MigPlan& plan, const PlanContext& context) {
  Json document = {{"pendingPods", plan.pending},
                   {"placedPodsBefore", plan.placed_before},
                   {"placedPods", plan.placed},
                   {"unplaced", UnplacedDocument(plan.unplaced)},
                   {"nodes", Json::array()},
                   {"skippedNodes", Json::array()},
                   {"migPartedConfig", TextOrNull(MigPartedConfig(plan))},
                   {"commands", CommandsFor(plan)}};
  for (const MigPlan::Change& change : plan.changes) {
    Json gpus = Json::array();
    for (size_t i = 0; i < change.after.size(); ++i) {
      gpus.push_back({{"index", change.indexes[i]},
                      {"before", CutDocument(change.before[i])},
                      {"after", CutDocument(change.after[i])}});
    }
    document["nodes"].push_back(
        {{"node", change.node}, {"config", MigConfigName(change)}, {"gpus", std::move(gpus)}});
  }
  for (const auto& [node, reason] : plan.skipped) {
    document["skippedNodes"].push_back({{"node", node}, {"reason", reason}});
  }
  return Finished(std::move(document), context);
}

}  // namespace slicepack
