#include "simulations/report/report.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "formats/views/web_page.h"
#include "simulations/commands.h"
#include "tests/support/temp_dir.h"

namespace slicepack {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kHostileText =
    "</ScRiPt><!--<script></noscript><img src=x onerror=f()>&";

// As a browser reads it: up to the first end tag.
Json DataOfPage(const std::string& page) {
  constexpr std::string_view kStart = R"(<script type="application/json" id="data">)";
  const size_t start = page.find(kStart) + kStart.size();
  return ParseJson(page.substr(start, page.find("</", start) - start));
}

Study StudyForReport() {
  return RunStudy(ReadInputs({}), {.keep_details = true}, {"pack", "spread"}, 1);
}

TEST(HtmlReport, HoldsTheSentenceTheTableAndEachCurve) {
  const Study study = StudyForReport();
  const Json results = ResultsDocument(study);
  const Json data = DataOfPage(RenderReport(study));
  EXPECT_EQ(data["description"], DescribeStudy(results));
  EXPECT_EQ(data["rows"].size(), ResultRows(results).size());
  EXPECT_EQ(data["rows"][0]["cells"], Json::array({"pack", "spread"}));
  EXPECT_EQ(data["policies"][0]["curve"], results["results"][0]["curve"]);
  EXPECT_EQ(data["policies"][1]["curve"], results["results"][1]["curve"]);
}

TEST(HtmlReport, AnAbridgedMapLosesNothingOfTheClusterDocument) {
  const Study study = StudyForReport();
  const Json whole = ClusterDocument(study.series[1].runs[0].map);
  Json map = DataOfPage(RenderReport(study))["policies"][1]["map"];
  EXPECT_LT(DumpJson(map).size(), DumpJson(whole).size());
  Json previous = Json::object();
  for (Json& node : map["nodes"]) {
    for (Json& gpu : node["gpus"]) {
      previous.update(gpu);
      gpu = previous;
    }
  }
  EXPECT_EQ(map, whole);
}

TEST(HtmlReport, HostileNamesStayData) {
  Study study = StudyForReport();
  const std::string plain = RenderReport(study);
  NodeView& node = study.series[0].runs[0].map.at(0);
  node.name = node.gpus.at(0).gpu.model = kHostileText;
  node.gpus[0].devices.at(0).tenants = {{.pod = node.name}};
  node.warnings = study.warnings = {node.name};

  const std::string page = RenderReport(study);
  EXPECT_EQ(std::ranges::count(page, '<'), std::ranges::count(plain, '<'));
  const Json data = DataOfPage(page);
  const Json& drawn = data["policies"][0]["map"]["nodes"][0];
  for (const Json& text : {drawn["name"], drawn["gpus"][0]["model"], drawn["gpus"][0]["pods"][0],
                           drawn["warnings"][0], data["warnings"][0]}) {
    EXPECT_EQ(text.get<std::string>(), kHostileText);
  }
}

TEST(HtmlReport, TheTitleAndThePlainVersionStayText) {
  const std::string page = RenderWebPage({.title = "</title>&", .without_scripts = "</pre>"}, {});
  EXPECT_THAT(page, HasSubstr("<title>&lt;/title>&amp;</title>"));
  EXPECT_THAT(page, HasSubstr("<pre>&lt;/pre></pre>"));
}

TEST(HtmlReport, RefersToNothingOutsideAndWritesNoMarkup) {
  const std::string page = RenderReport(StudyForReport());
  EXPECT_THAT(page, HasSubstr(R"("Content-Security-Policy" content="default-src 'none';)"));
  for (const char* unwanted :
       {"://", "src=", "href", "url(", "@import", "fetch(", "innerHTML", "<!--"}) {
    EXPECT_THAT(page, Not(HasSubstr(unwanted))) << unwanted;
  }
}

TEST(HtmlReport, TheFlagWritesThePageWithItsMap) {
  const TempDir dir;
  StudyCommand({.report = dir.path() / "report.html"});
  const Json data = DataOfPage(FileText(dir.path() / "report.html"));
  EXPECT_EQ(data["policies"][0]["map"]["nodes"].size(), ReadInputs({}).nodes.size());
}

}  // namespace
}  // namespace slicepack
