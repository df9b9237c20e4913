#include "simulations/report/report.h"

#include <nlohmann/json.hpp>

#include "formats/views/web_page.h"

namespace slicepack {
namespace embedded {
std::string_view ReportCss();
std::string_view CurvesJs();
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

}  // namespace

std::string RenderReport(const Study& study) {
  const Json results = ResultsDocument(study);
  Json data = {{"version", SLICEPACK_VERSION},
               {"description", DescribeStudy(results)},
               {"mode", results["mode"]},
               {"warnings", results["warnings"]}};
  for (const ResultRow& row : ResultRows(results)) {
    data["rows"].push_back({{"label", row.label}, {"cells", row.cells}});
  }
  for (size_t i = 0; i < study.series.size(); ++i) {
    const Study::Series& series = study.series[i];
    data["policies"].push_back({{"name", series.policy},
                                {"shares", series.policy != kNoSharing},
                                {"curve", results["results"][i]["curve"]},
                                {"seed", std::to_string(series.runs[0].experiment.seed)},
                                {"map", AbridgedMap(series.runs[0].map)}});
  }
  return RenderWebPage({.title = "slicepack simulation",
                        .without_scripts = RenderResults(results),
                        .styles = {embedded::ReportCss()},
                        .scripts = {embedded::CurvesJs(), embedded::ReportJs()}},
                       data);
}

}  // namespace slicepack
