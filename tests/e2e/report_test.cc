// The simulator's page, as someone who was sent it reads it: at a desk, on a phone and on paper.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/support/browser.h"
#include "tests/e2e/support/objects.h"

namespace slicepack {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class ReportPage : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(browser_.TakeErrors(), Json::array()); }

  void OpenReportOf(Argv arguments) {
    const std::string page = folder_.path() / "report.html";
    arguments.insert(arguments.begin(), BuiltProgram("slicepack-sim"));
    arguments.push_back("--report=" + page);
    const RunResult result = RunProgram(arguments);
    ASSERT_EQ(result.exit_code, 0) << result.err;
    browser_.Open("file://" + page);
  }

  // The PDF's text, in the lines in which it is printed.
  std::string PrintedText() {
    const std::string pdf = folder_.Write("report.pdf", browser_.PrintToPdf());
    const RunResult result = RunProgram({"pdftotext", "-layout", pdf, "-"});
    EXPECT_EQ(result.exit_code, 0) << "hack/setup installs pdftotext: " << result.err;
    return result.out;
  }

  static Json PodOn(const std::string& node, const std::string& name, const std::string& share) {
    Json pod = PodJson(name, {{"share", share}, {"devices", "0"}});
    pod["spec"]["nodeName"] = node;
    return pod;
  }

  std::string DumpOf(const std::vector<Json>& objects) const {
    return folder_.Write("dump.json", DumpJson({{"kind", "List"}, {"items", objects}}));
  }

  static Json Quota() {
    return ParseJson(R"({"kind": "ResourceQuota", "metadata": {"name": "q"}})");
  }

  // Of 130 nodes with a T4, the first 120 are half full. n-200 also has a pod without a GPU, which
  // can run nowhere else.
  std::string HalfFullDump() const {
    std::vector<Json> objects;
    for (int i = 100; i < 230; ++i) {
      const std::string node = fmt::format("n-{}", i);
      objects.emplace_back(T4Node(node, 1))["metadata"]["labels"]["name"] = node;
      if (i < 220) objects.push_back(PodOn(node, fmt::format("web-{}", i), "0.5"));
    }
    objects.push_back(
        Patched(PodJson("db", {}),
                R"({"spec": {"nodeName": "n-200", "nodeSelector": {"name": "n-200"}}})"));
    return DumpOf(objects);
  }

  std::string LossScenario() const {
    return folder_.Write("loss.yaml", R"(
version: 1
nodes: [{name: spot, count: 2, model: T4}]
workloads: [{name: api, replicas: 2, share: 1}]
events:
  - {at: 26h10m, action: lose, nodes: spot-0}
  - {at: 26h12m, action: add, nodes: spot}
  - {at: 40h, action: lose, nodes: spot}
)");
  }

  const TempDir folder_;
  Browser browser_;
};

TEST_F(ReportPage, SaysWhatWasRunAndThatDroppingAJobSavesNothing) {
  OpenReportOf({"compare", "--policy=spread,pack", "--seed=7", folder_.Write("my plan.yaml", R"(
version: 1
nodes: [{name: n, count: 2, model: T4, gpus: 4, price: 4}]
workloads: [{name: web, replicas: 2, share: 0.5, cpu: 8}, {name: train, count: 4}]
)")});
  EXPECT_THAT(
      browser_.Text(".set-up"),
      AllOf(HasSubstr("slicepack-sim compare '"),
            HasSubstr("/my plan.yaml' --policy spread,pack --seed 7"),
            HasSubstr("2 at the start, with 8 × T4"), HasSubstr("0 running and 3 to be placed")));
  EXPECT_THAT(browser_.Texts(".findings li"),
              ElementsAre(HasSubstr("Under pack, every pod is placed"),
                          AllOf(HasSubstr("default/train-0"), HasSubstr("no saving over pack"))));
  EXPECT_THAT(browser_.Text(".results"), ContainsRegex("GPUs in use\\s+2 of 8\\*\\s+5 of 8\\s"));
  EXPECT_THAT(browser_.Text(".listings"), Not(HasSubstr("train-0"))) << "the best is shown first";
  browser_.Click(".listings .tab");
  EXPECT_THAT(browser_.Text(".listings"), ContainsRegex("not placed.*default/train-0\\s+4"));
}

TEST_F(ReportPage, ClaimsNoSavingForADroppedPodAndSaysWhatWasIgnored) {
  const Json stranded =
      Patched(PodOn("n2", "b<i>", "1"), R"({"spec": {"nodeSelector": {"gone": "x"}}})");
  OpenReportOf(
      {"run", "--repack", "--nodes",
       DumpOf({T4Node("n1", 1), T4Node("n2", 1), PodOn("n1", "a", "1"), stranded, Quota()})});
  EXPECT_THAT(browser_.Text(".findings"),
              AllOf(HasSubstr("No saving is claimed"), HasSubstr("ResourceQuota")));
  EXPECT_THAT(browser_.Text(".results"), ContainsRegex("Nodes freed\\s+not claimed"));
  EXPECT_THAT(browser_.Text(".listings"), ContainsRegex("default/b<i>\\s+n2"));
  EXPECT_THAT(browser_.Text(".gpu-map"), Not(HasSubstr("freed")));
}

TEST_F(ReportPage, NamesTheFreedNodesAndEachMovedPodsFormerNode) {
  OpenReportOf({"run", "--repack", "--policy=best-fit", "--nodes", HalfFullDump()});
  const std::vector<std::string> freed = browser_.Texts(".listings .names span");
  EXPECT_EQ(freed.size(), 59);
  EXPECT_THAT(freed, AllOf(testing::Contains("n-219"), Not(testing::Contains("n-200")),
                           Not(testing::Contains("n-220"))));
  EXPECT_EQ(browser_.Texts(".node-tile .badge"), std::vector<std::string>(59, "freed"));
  EXPECT_EQ(browser_.Count(".node-tile[data-node=n-200] .other-pods"), 1);

  EXPECT_EQ(browser_.Count(".listings tbody tr"), 15);
  browser_.Click(".listing button");
  EXPECT_EQ(browser_.Count(".listings tbody tr"), 119);
  browser_.Type(".listings input", "web-219");
  EXPECT_THAT(browser_.Texts(".listings td"), ElementsAre("default/web-219", "n-219", "n-159"));
  EXPECT_THAT(PrintedText(), AllOf(ContainsRegex("default/web-101 +n-101 +n-100"),
                                   ContainsRegex("default/web-219 +n-219 +n-159")));
}

TEST_F(ReportPage, WithoutRepackNoSharingFreesNothingEither) {
  OpenReportOf({"compare", "--policy=pack,no-sharing", "--nodes",
                DumpOf({T4Node("n1", 2), T4Node("n2", 2), PodOn("n1", "a", "0.25"),
                        PodOn("n2", "b", "0.25")})});
  EXPECT_THAT(browser_.Text(".description"), HasSubstr("not repacked"));
  EXPECT_THAT(browser_.Text(".results"), ContainsRegex("Nodes freed\\s+0\\s+0"));
}

TEST_F(ReportPage, MarksEventsOnCurvesThatGoOnAndNamesWhatTheyHit) {
  OpenReportOf({"run", LossScenario()});
  EXPECT_THAT(browser_.Text(".description"), HasSubstr("on 2 nodes with 2 GPUs"));
  EXPECT_THAT(browser_.Text(".findings"), HasSubstr("lost or drained: spot-0, spot-1, spot-2."));
  EXPECT_THAT(
      browser_.Texts(".curves tbody tr"),
      ElementsAre(ContainsRegex("26 h 10 min.*spot-0$"), ContainsRegex("26 h 12 min.*spot-2$"),
                  ContainsRegex("40 h.*spot-1, spot-2$")));
  EXPECT_THAT(browser_.Text(".listings"),
              AllOf(ContainsRegex("default/api-0\\s+spot-0\\s+spot-2\\s+2 min"),
                    ContainsRegex("default/api-1\\s+spot-1\\s+-\\s+never placed")));

  // For each chart: its events' labels, and where its line ends, in pixels past the last event and
  // above the line's start.
  const Json charts = browser_.Evaluate(R"([...document.querySelectorAll('.chart')].map((chart) => {
    const line = chart.querySelector('.line');
    const end = line.getPointAtLength(line.getTotalLength());
    return {labels: [...chart.querySelectorAll('.events text')].map((text) => text.textContent),
            past: end.x - [...chart.querySelectorAll('.events path')].at(-1).getBBox().x,
            rise: line.getPointAtLength(0).y - end.y};
  }))");
  ASSERT_EQ(charts.size(), 2);
  for (const Json& chart : charts) {
    EXPECT_EQ(chart["labels"], Json::array({"1–2", "3"}));
    EXPECT_GT(chart["past"], 40);
  }
  EXPECT_LT(charts[0]["rise"], -200) << "no GPU is allocated any more";
  EXPECT_GT(charts[1]["rise"], 100) << "both pods wait";
}

TEST_F(ReportPage, TheMeanCurvesEndInTheOrderOfTheTable) {
  OpenReportOf({"compare", "--load=1.3", "--seeds=5"});
  // Each line's last height, in the order of the policies, and whether it ever falls.
  const Json lines = browser_.Evaluate(
      R"([...document.querySelector('.chart').querySelectorAll('.line')].reverse().map((line) => {
        const ys = line.getAttribute('d').split('L').map((point) => -point.split(' ')[1]);
        return {end: ys.at(-1), falls: ys.some((y, i) => y < ys[i - 1])};
      }))");
  const std::vector<std::string> figures = browser_.Texts(".results tbody tr:first-child td");
  ASSERT_EQ(lines.size(), 6);
  for (size_t i = 0; i < lines.size(); ++i) {
    EXPECT_EQ(lines[i]["falls"], false) << i;
    for (size_t j = 0; j < i; ++j) {
      EXPECT_EQ(lines[i]["end"] < lines[j]["end"], std::stod(figures[i]) < std::stod(figures[j]));
    }
  }
}

TEST_F(ReportPage, PrintsEveryColumnTheChartsEndAndEveryWarningOnA4) {
  // Each of these gets a warning of its own.
  const std::string pods =
      DumpOf({PodOn("gone", "a", "0.25"), PodJson("b", {}), PodJson("b", {}),
              PodJson("c", {{"misspelt", "x"}}),
              Patched(PodJson("d", {}), R"({"spec": {"priorityClassName": "unknown"}})"),
              Patched(PodJson("e", {}), R"({"spec": {"schedulingGates": [{"name": "g"}]}})"),
              Patched(PodJson("f", {}),
                      R"({"spec": {"volumes": [{"persistentVolumeClaim": {"claimName": "c"}}]}})"),
              T4Node("guest", 1), Quota()});
  const std::string scenario = SLICEPACK_SOURCE_DIR "/simulations/scenarios/built-in.yaml";
  OpenReportOf({"compare", "--load=1.3", "--seeds=2", scenario, "--pods=" + pods});
  const std::vector<std::string> warnings = browser_.Texts(".findings .warning");
  const std::vector<std::string> figures = browser_.Texts(".results tbody tr:first-child td");
  ASSERT_GE(warnings.size(), 7);
  ASSERT_EQ(figures.size(), 6);

  const std::string printed = PrintedText();
  EXPECT_THAT(printed, ContainsRegex("Policy +pack +fgd +best-fit +spread +random +no-sharing"));
  EXPECT_THAT(printed, ContainsRegex("100% +120%")) << "the end of the chart's axis";
  EXPECT_THAT(printed, HasSubstr("Under no-sharing\n")) << "the lists of a policy not chosen";
  const auto without_spaces = [](std::string text) {
    std::erase_if(text, [](char c) { return c == ' ' || c == '\n' || c == '\f'; });
    return text;
  };
  for (const std::vector<std::string>& texts : {warnings, figures}) {
    for (const std::string& text : texts) {
      EXPECT_THAT(without_spaces(printed), HasSubstr(without_spaces(text)));
    }
  }
  browser_.Emulate(Browser::Media::kPrint);
  browser_.Resize(Browser::kPaperWidth);
  EXPECT_THAT(browser_.CutOff("th, td, li, p, dd, .chart"), IsEmpty());
}

TEST_F(ReportPage, OnAPhoneTheRowLabelsStayWhileTheFiguresScroll) {
  browser_.Resize(Browser::kPhoneWidth);
  OpenReportOf({"compare", LossScenario()});
  EXPECT_THAT(browser_.CutOff(".results thead th"), testing::Contains("no-sharing"));
  browser_.Evaluate("document.querySelector('.results').scrollTo(10000, 0)");
  EXPECT_THAT(browser_.CutOff(".results th > span, .results tr:not(.heading) > :last-child"),
              IsEmpty());
  EXPECT_THAT(browser_.CutOff("li, p, dd, .chart, .listing td"), IsEmpty());
  EXPECT_LE(browser_.Evaluate("document.documentElement.scrollWidth"), Browser::kPhoneWidth);
}

}  // namespace
}  // namespace slicepack
