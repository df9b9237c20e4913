#include "simulations/report/report.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "formats/views/web_page.h"
#include "simulations/report/wording.h"

namespace slicepack {
namespace embedded {
std::string_view ReportCss();
std::string_view CurvesJs();
std::string_view ListingsJs();
std::string_view ReportJs();
}  // namespace embedded

namespace {

// The cluster document, less each member of a GPU that is as in the GPU before it, which is most
// of a large page's bytes. web/report.js puts them back.
Json AbridgedMap(const std::vector<NodeView>& nodes) {
  Json map = ClusterDocument(nodes);
  Json previous = Json::object();
  for (Json& node : map["nodes"]) {
    for (Json& gpu : node["gpus"]) {
      Json changed = Json::object();
      for (const auto& [key, value] : gpu.items()) {
        if (At(previous, key) != value) changed[key] = value;
      }
      previous = std::move(gpu);
      gpu = std::move(changed);
    }
  }
  return map;
}

// Adds a `note` to each node that was freed or came into use.
Json WithNotes(Json map, const Json& against_input) {
  StringMap<const char*> notes;
  for (const Json& name : ArrayAt(against_input, "freedNodes"))
    notes[name.get<std::string>()] = "freed";
  for (const Json& name : ArrayAt(against_input, "newlyUsedNodes"))
    notes[name.get<std::string>()] = "newly used";
  for (Json& node : map["nodes"]) {
    const auto note = notes.find(StringAt(node, "name"));
    if (note != notes.end()) node["note"] = note->second;
  }
  return map;
}

Json ListingDocument(const Listing& listing) {
  return {{"title", listing.title},
          {"columns", listing.columns},
          {"rows", listing.rows},
          {"total", listing.total}};
}

Json PolicyDocument(const Study::Series& series, const Json& result) {
  Json listings = Json::array();
  for (const Listing& listing : ListingsOf(result, kMostNamedPods)) {
    listings.push_back(ListingDocument(listing));
  }
  return {{"name", series.policy},
          {"shares", series.policy != kNoSharing},
          {"curve", result["curve"]},
          {"timeline", result["timeline"]},
          {"seed", std::to_string(series.runs[0].experiment.seed)},
          {"listings", std::move(listings)},
          {"map", WithNotes(AbridgedMap(series.runs[0].map), result["againstInput"])}};
}

}  // namespace

std::string RenderReport(const Study& study) {
  const Json results = ResultsDocument(study);
  const Json& first = results["results"][0];
  Json data = {{"version", SLICEPACK_VERSION},
               {"command", study.command},
               {"input", results["input"]},
               {"seeds", first["runs"].size()},
               {"findings", results["findings"]},
               {"best", RankedResults(results)[0]->at("policy")},
               {"events", ListingDocument(EventListing(first, first["events"].size()))},
               {"eventTimes", Json::array()},
               {"description", DescribeStudy(results)},
               {"mode", results["mode"]},
               {"warnings", results["warnings"]}};
  for (const Json& event : first["events"]) data["eventTimes"].push_back(event["atSeconds"]);
  for (const ResultRow& row : ResultRows(results)) {
    data["rows"].push_back({{"label", row.label}, {"cells", row.cells}});
  }
  for (size_t i = 0; i < study.series.size(); ++i) {
    data["policies"].push_back(PolicyDocument(study.series[i], results["results"][i]));
  }
  return RenderWebPage(
      {.title = "slicepack simulation",
       .without_scripts = RenderResults(results),
       .styles = {embedded::ReportCss()},
       .scripts = {embedded::CurvesJs(), embedded::ListingsJs(), embedded::ReportJs()}},
      data);
}

}  // namespace slicepack
