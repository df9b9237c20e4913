#include "simulations/report/report.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "formats/codec/messages.h"
#include "simulations/report/wording.h"

namespace slicepack {
namespace {

using Cells = std::vector<std::string>;

std::string NodeOrDash(const Json& node) { return node.is_null() ? "-" : node.get<std::string>(); }

// Gives `listing` a row for each of the first `most` entries.
template <typename CellsOf>
Listing Filled(Listing listing, const Json& entries, size_t most, const CellsOf& cells_of) {
  listing.total = std::max(listing.total, entries.size());
  const size_t count = std::min(most, entries.size());
  listing.rows.reserve(count);
  for (size_t i = 0; i < count; ++i) listing.rows.push_back(cells_of(entries[i]));
  return listing;
}

Listing NodeListing(const std::string& title, const Json& names, size_t most) {
  return Filled({title}, names, most,
                [](const Json& name) { return Cells{name.get<std::string>()}; });
}

Listing UnplacedListing(const Json& pods, size_t total, size_t most) {
  // Those that ran in the input come first, so the first tells whether any did.
  const bool any_ran = !pods.empty() && !pods[0]["from"].is_null();
  const auto has_detail = [](const Json& pod) { return pod["detail"].is_string(); };
  const bool any_in_gang = std::any_of(pods.begin(), pods.end(), has_detail);
  const auto why = [&](const Json& pod) {
    if (has_detail(pod)) return StringAt(pod, "detail");
    const std::string words = WithoutSubject(StringAt(pod, "reason"));
    return any_in_gang ? "The nearest node " + words + "." : words;
  };
  Cells columns = {"Pod", "GPUs", any_in_gang ? "Why" : "The nearest node"};
  if (any_ran) columns.insert(columns.begin() + 1, "From");
  return Filled({"Pods that are not placed", std::move(columns), {}, total}, pods, most,
                [&](const Json& pod) {
                  Cells cells = {StringAt(pod, "pod"), AsGpuAmount(pod["gpus"]), why(pod)};
                  if (any_ran) cells.insert(cells.begin() + 1, NodeOrDash(pod["from"]));
                  return cells;
                });
}

Listing AffectedListing(const Json& event, size_t most) {
  const std::map<std::string, std::string> words = {
      {"neverPlaced", "never placed"}, {"gone", "not recreated"}, {"held", "held by a budget"}};
  std::vector<Json> pods = event["pods"];
  std::ranges::stable_sort(pods, {}, [](const Json& pod) {
    return pod["to"].is_null() ? -HUGE_VAL : -pod["waitedSeconds"].get<double>();
  });
  return Filled({TitleOf(event), {"Pod", "From", "To", "Waited"}}, Json(std::move(pods)), most,
                [&](const Json& pod) {
                  return Cells{StringAt(pod, "pod"), NodeOrDash(pod["from"]), NodeOrDash(pod["to"]),
                               pod["to"].is_null() ? words.at(StringAt(pod, "fate"))
                                                   : AsDuration(pod["waitedSeconds"])};
                });
}

}  // namespace

Listing EventListing(const Json& result, size_t most) {
  constexpr size_t kMostNodesOfAnEvent = 50;
  int number = 0;
  return Filled({"Events", {"#", "At", "What", "Nodes"}}, result["events"], most,
                [&](const Json& event) {
                  const std::vector<std::string> nodes = event["nodes"];
                  return Cells{std::to_string(++number), AsTime(event["atSeconds"]),
                               StringAt(event, "description"),
                               nodes.empty() ? "-" : SomeOf(nodes, kMostNodesOfAnEvent)};
                });
}

std::vector<Listing> ListingsOf(const Json& result, size_t most) {
  const Json& run = result["runs"][0];
  const Json& against = result["againstInput"];
  const size_t unplaced = run["unplaced"]["pods"];
  const size_t delayed =
      run["waits"].is_null() ? 0 : run["waits"]["podsThatWaited"].get<size_t>() - unplaced;
  const auto moved = static_cast<size_t>(IntegerAt(run["againstInput"], "moved"));

  std::vector<Listing> listings = {
      NodeListing("Nodes that are freed", ArrayAt(against, "freedNodes"), most),
      NodeListing("Nodes that come into use", ArrayAt(against, "newlyUsedNodes"), most),
      UnplacedListing(result["unplacedPods"], unplaced, most),
      Filled({"Pods that move", {"Pod", "From", "To"}, {}, moved}, ArrayAt(against, "moves"), most,
             [](const Json& pod) {
               return Cells{StringAt(pod, "pod"), StringAt(pod, "from"), StringAt(pod, "to")};
             }),
      Filled({"Pods that are delayed", {"Pod", "To", "Waited"}, {}, delayed}, result["delayedPods"],
             most, [](const Json& pod) {
               return Cells{StringAt(pod, "pod"), StringAt(pod, "to"),
                            AsDuration(pod["waitedSeconds"])};
             })};
  // Many events share the room of one listing.
  constexpr size_t kFewestForAnEvent = 20;
  for (const Json& event : result["events"]) {
    listings.push_back(AffectedListing(
        event, std::min(most, std::max(kFewestForAnEvent, most / result["events"].size()))));
  }
  std::erase_if(listings, [](const Listing& listing) { return listing.total == 0; });
  return listings;
}

}  // namespace slicepack
