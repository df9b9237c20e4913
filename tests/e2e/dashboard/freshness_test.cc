// What a refresh keeps, and how the dashboard shows that its figures are not live.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/e2e/dashboard/mock_dashboard.h"

namespace slicepack {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST_F(DashboardPage, StaleFiguresKeepTheirTimeUnderANoticeThatStaysInView) {
  server_.SetCluster(ClusterOf({NodeWith(8).Using(0, 500)}));
  browser_.Resize(Browser::kPhoneWidth, 500);
  Open("?node=n1");
  server_.PatchSummary({{"staleSeconds", 0}});
  ASSERT_TRUE(browser_.Shows(".trouble",
                             "This is not live. slicepack is not hearing from the API server."));
  const std::string time = browser_.Text(".freshness");
  EXPECT_THAT(time, StartsWith("As of "));
  server_.PatchSummary({{"settingsError", "line 3: <b>"}});
  ASSERT_TRUE(browser_.Shows(".settings-error", "line 3: <b>"));
  EXPECT_EQ(browser_.Text(".freshness"), time);
  EXPECT_EQ(browser_.Evaluate("document.title"), "slicepack (not live)");

  EXPECT_GT(browser_.Evaluate("(scrollTo(0, 1e6), scrollY)"), 200);
  EXPECT_EQ(browser_.Evaluate(R"js((({x, y}) => document.elementFromPoint(x + 9, y + 9).role)(
      document.querySelector('.trouble').getBoundingClientRect()))js"),
            "alert");
  // Neither the panel nor anything around it is dimmed, while the map is.
  EXPECT_EQ(browser_.Evaluate(R"js([':has(.node-panel), .node-panel', '.map-body'].map((selector) =>
      [...document.querySelectorAll(selector)].every((one) => getComputedStyle(one).opacity === '1')))js"),
            Json::array({true, false}));

  server_.PatchSummary({{"staleSeconds", nullptr}, {"settingsError", nullptr}});
  EXPECT_TRUE(browser_.Shows(".freshness", "Updated at"));
  EXPECT_EQ(browser_.Text(".trouble") + browser_.Text(".settings-error"), "");
}

TEST_F(DashboardPage, AServerThatFailsOrHangsIsNotLive) {
  server_.SetCluster(ClusterOf({NodeWith(1)}));
  Open();
  server_.SetHealth(MockDashboard::Health::kFailing);
  ASSERT_TRUE(
      browser_.Shows(".trouble", "slicepack answers with an error: the ledger is not complete"));
  EXPECT_THAT(browser_.Text(".freshness"), StartsWith("As of "));
  EXPECT_EQ(browser_.Count(".stale .node-card"), 1);
  server_.SetHealth(MockDashboard::Health::kSound);
  ASSERT_TRUE(browser_.Shows(".freshness", "Updated at"));
  server_.SetHealth(MockDashboard::Health::kHanging);
  EXPECT_TRUE(browser_.Shows(".trouble", "This is not live. The page is waiting for slicepack"));
}

TEST_F(DashboardPage, ARefreshKeepsTheSelectionAndTheFocus) {
  const NodeBuilder open = NodeWith(1).Using(0, Share(250).Named("web"));
  const NodeBuilder other = NodeWith(1).Named("n2").Using(0, 500);
  server_.SetCluster(ClusterOf({open, other}));
  server_.PatchSummary({{"pending", {PendingEntry("a/first"), PendingEntry("a/second")}}});
  Open("?sort=-booked&node=n1");
  const auto select = [&](const std::string& selector) {
    browser_.Evaluate(
        fmt::format("getSelection().selectAllChildren(document.querySelector('{}'))", selector));
  };

  // The focused row moves to the top, and the selected pod gets another above it.
  browser_.Evaluate("document.querySelector('tr[data-node=n1] button').focus()");
  select(".node-panel .pod-name");
  server_.SetCluster(ClusterOf({open.Using(0, Share(500).Named("api")), other}));
  ASSERT_TRUE(browser_.Shows(".node-panel", "default/api"));
  EXPECT_EQ(ListedNodes().at(0), "n1");
  EXPECT_EQ(browser_.Evaluate("`${getSelection()}`"), "default/web");
  EXPECT_EQ(browser_.Text(":focus"), "n1");

  browser_.Evaluate("document.querySelector('.node-panel .close').focus()");
  select(".pending tr:last-child .phrase");
  server_.PatchSummary({{"pending", {PendingEntry("a/second"), PendingEntry("a/third")}}});
  ASSERT_TRUE(browser_.Shows(".pending", "a/third"));
  EXPECT_EQ(browser_.Evaluate("`${getSelection()}`"), "12Gi of a GPU");
  EXPECT_THAT(browser_.Text(":focus"), HasSubstr("Close"));
}

}  // namespace
}  // namespace slicepack
