// The list of nodes, the map and a node's panel.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/e2e/dashboard/mock_dashboard.h"

namespace slicepack {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

// Each node has half of one of its four GPUs booked, but n7 has a tenth and n900 two whole GPUs.
std::vector<NodeBuilder> NumberedNodes(int count) {
  std::vector<NodeBuilder> nodes;
  nodes.reserve(count);
  for (int i = 0; i < count; ++i) {
    const NodeBuilder node = NodeWith(4).Named(fmt::format("n{}", i));
    nodes.push_back(i == 900 ? node.Using(0, 1000).Using(1, 1000)
                             : node.Using(0, i == 7 ? 100 : 500));
  }
  return nodes;
}

std::vector<std::string> CellsOfNode(Browser& browser, const std::string& node) {
  return browser.Texts(fmt::format("tr[data-node='{}'] td", node));
}

TEST_F(DashboardPage, ListsAThousandNodesWithTotalsAndSortsThem) {
  server_.SetCluster(ClusterOf(NumberedNodes(1000)));
  Open();
  EXPECT_EQ(browser_.Count(".node-tile"), 1000);
  EXPECT_EQ(ListedNodes().at(10), "n10");
  EXPECT_THAT(CellsOfNode(browser_, "n7"), ElementsAre("4", "2.5%", "2.5%", "3", "100%", "1"));
  EXPECT_THAT(browser_.Texts(".node-list tfoot :is(th, td)"),
              ElementsAre("1,000 nodes", "4,000", "12.5%", "12.5%", "2,999", "100%", "1,001"));
  EXPECT_EQ(browser_.Evaluate("document.querySelector('.node-list').getBoundingClientRect().right <"
                              "document.querySelector('.node-map').getBoundingClientRect().left"),
            true);

  browser_.Click("[data-column=booked] button");
  EXPECT_EQ(ListedNodes().at(0), "n900");
  EXPECT_EQ(browser_.Evaluate("document.querySelector('.node-tile').ariaLabel"), "n900");
  browser_.Click("[data-column=booked] button");
  EXPECT_EQ(ListedNodes().at(0), "n7");

  EXPECT_EQ(browser_.Text(".node-list .unlisted"), "900 more are not listed. List more");
  browser_.Evaluate("document.querySelector('.node-list').scrollTo(0, 1e6)");
  browser_.Click(".node-list .list-more");
  EXPECT_EQ(ListedNodes().size(), 400);
  browser_.Click(".node-tile");
  EXPECT_THAT(browser_.Text(".node-panel"),
              AllOf(HasSubstr("n7"), HasSubstr("0.1 of 4 GPUs booked (2.5%)")));
  Search("n777");
  EXPECT_TRUE(browser_.Shows(".running .phrase", "n777"));
  EXPECT_THAT(ListedNodes(), ElementsAre("n777"));
  EXPECT_EQ(browser_.TakeErrors(), Json::array());
}

TEST_F(DashboardPage, NothingThatIsClosedLooksFree) {
  NodeBuilder cards = NodeWith(3).Named("cards").Using(2, 750);
  cards->gpus[0].healthy = false;
  cards->gpus[0].fault = "Xid 79";
  cards->gpus[1].cordoned = true;
  NodeBuilder cordoned = NodeWith(2).Named("cordoned").Using(0, 250);
  cordoned->cordoned = true;
  NodeBuilder upgrading = NodeWith(1).Named("upgrading");
  upgrading->maintenance = Maintenance::kDriverUpgrade;
  const NodeBuilder down = NodeWith(1).Named("down").Tainted({"node.kubernetes.io/unreachable"});
  server_.SetCluster(ClusterOf({cards, cordoned, upgrading, down}));
  Open();
  EXPECT_THAT(browser_.Text(".cards"), Not(HasSubstr("idle")));
  EXPECT_EQ(browser_.Count(".cards .meter.idle"), 0);
  EXPECT_THAT(browser_.Texts(".fault"), ElementsAre("unhealthy", "cordoned", "cordoned", "cordoned",
                                                    "not ready", "in maintenance"));
  EXPECT_THAT(browser_.Text(".map-totals"), HasSubstr("0 idle · 6 out of service"));
  EXPECT_THAT(CellsOfNode(browser_, "cards"), ElementsAre("3", "25%", "25%", "0", "25%", "1"));
  EXPECT_THAT(CellsOfNode(browser_, "cordoned"),
              ElementsAre("2", "12.5%", "12.5%", "0", "closed", "1"));
  EXPECT_THAT(browser_.Text("tr[data-node=cards]"),
              AllOf(HasSubstr("1 unhealthy"), HasSubstr("1 cordoned")));
  EXPECT_THAT(browser_.Text(".node-card[data-node=upgrading]"),
              HasSubstr("its GPU driver is being changed"));
  EXPECT_THAT(browser_.Text(".node-card[data-node=down]"),
              HasSubstr("node.kubernetes.io/unreachable:NoSchedule"));
  browser_.Click("tr[data-node=cards] button");
  EXPECT_THAT(browser_.Texts(".device .warning"), ElementsAre("unhealthy", "Xid 79", "cordoned"));

  browser_.Click("option[value=partly]");
  EXPECT_THAT(ListedNodes(), ElementsAre("cards"));
  browser_.Click("option[value=idle]");
  EXPECT_THAT(ListedNodes(), IsEmpty());
}

TEST_F(DashboardPage, ShareIsNotFreeWithoutMemoryOrAClientSlot) {
  NodeBuilder slots = NodeWith(1).Named("slots").Using(0, 100);
  slots->devices[0].max_clients = 1;
  server_.SetCluster(
      ClusterOf({slots, NodeWith(1).Named("memory").Using(0, Share(100).Memory(kT4Mib * 3 / 4))}));
  Open();
  EXPECT_THAT(CellsOfNode(browser_, "memory"), ElementsAre("1", "10%", "75%", "0", "25%", "1"));
  EXPECT_THAT(CellsOfNode(browser_, "slots"), ElementsAre("1", "10%", "10%", "0", "none", "1"));
  EXPECT_EQ(browser_.Evaluate("[...document.querySelectorAll('.bar')].map((bar) => "
                              "bar.style.getPropertyValue('--reach'))"),
            Json::array({"35%", "10%"}));
}

TEST_F(DashboardPage, ANodeShowsItsTaintsItsCardsIndexesAndEachPodsShare) {
  NodeBuilder node = NodeWith(2)
                         .Tainted({"team", "ml"})
                         .Using(1, Share(250).Named("a"))
                         .Using(1, Share(500).Named("b"));
  node->gpus[0].index = 2;
  node->gpus[1].index = 5;
  Json cluster = ClusterOf({node});
  cluster["nodes"][0]["gpus"][1]["bookings"][1]["stopping"] = true;
  server_.SetCluster(cluster);
  Open("?node=n1");
  EXPECT_THAT(browser_.Texts(".gpu-index"), ElementsAre("2", "5"));
  EXPECT_THAT(browser_.Text(".node-card"),
              AllOf(HasSubstr("Taint team=ml:NoSchedule"), HasSubstr("1 pod stopping")));
  EXPECT_THAT(browser_.Texts(".node-panel .device b"), ElementsAre("GPU 2, T4", "GPU 5, T4"));
  EXPECT_THAT(browser_.Texts(".node-panel .pod"),
              ElementsAre("default/a\n25% · 3.8 GiB", "default/b\nstopping\n50% · 7.5 GiB"));
}

TEST_F(DashboardPage, NoFreeAmountIsRoundedUp) {
  // The card has 22.49 GiB, of which 13.11 GiB are booked and 9.38 GiB are free.
  server_.SetCluster(ClusterOf({NodeWith(1, "A10", 23028).Using(0, 583)}));
  const Json largest = {{"milli", 417}, {"memoryMiB", 9602}, {"node", "n1"}, {"gpu", "0"}};
  const Json tiny = {{"milli", 4}, {"memoryMiB", 61}, {"node", "n2"}, {"gpu", "0"}};
  server_.PatchSummary({{"models", {ModelEntry("A10", largest), ModelEntry("T4", tiny)}}});
  Open("?node=n1");
  EXPECT_THAT(browser_.Texts(".models .prose"),
              ElementsAre("41.7%, 9.3 GiB, on n1", "0.4%, 61 MiB, on n2"));
  EXPECT_THAT(browser_.Text(".node-panel"), HasSubstr("13.2 of 22.4 GiB"));
}

TEST_F(DashboardPage, ANodeWithOtherPodsIsNotEmptyAndANoteIsABadge) {
  std::vector<NodeBuilder> nodes = NumberedNodes(60);
  nodes.push_back(NodeWith(4).Named("busy").Running(NoGpu()));
  nodes.push_back(NodeWith(4).Named("empty"));
  Json cluster = ClusterOf(nodes);
  cluster["nodes"][1]["note"] = "freed";
  server_.SetCluster(cluster);
  Open();
  EXPECT_EQ(browser_.Count(".node-tile .other-pods"), 1);
  EXPECT_EQ(browser_.Count(".node-tile[data-node=busy] .other-pods"), 1);
  EXPECT_THAT(browser_.Text("tr[data-node=busy]"), HasSubstr("1 pod without GPUs"));
  EXPECT_EQ(browser_.Text(".node-tile[data-node=empty] .badge"), "freed");
  browser_.Click("option[value=empty]");
  EXPECT_THAT(ListedNodes(), ElementsAre("empty"));
  EXPECT_EQ(browser_.Text(".node-card .badge"), "freed");
}

TEST_F(DashboardPage, NothingIsOffAPhonesScreenOrOffPaper) {
  const std::string pool = "gke-production-europe-west4-a100-80gb-spot-pool-7f9c2d1e-x4kz";
  const std::string pod = "llama-3-70b-instruct-predictor-00001-deployment-6d4f9c7b8d-x2x9q";
  std::vector<NodeBuilder> nodes = NumberedNodes(60);
  nodes.push_back(NodeWith(8, "A100-80GB", 81920)
                      .Named(pool)
                      .Tainted({"cloud.google.com/gke-spot", "true"})
                      .Using(0, Share(500).Named(pod)));
  server_.SetCluster(ClusterOf(nodes));
  const Json largest = {{"milli", 1000}, {"memoryMiB", 81920}, {"node", pool}, {"gpu", "1"}};
  server_.PatchSummary({{"pending", Json::array({PendingEntry("serving/" + pod)})},
                        {"models", Json::array({ModelEntry("A100-80GB", largest)})},
                        {"namespaces", Json::array({NamespaceEntry("default", 1, 1)})}});
  for (const int width : {Browser::kPhoneWidth, 820, 1100, Browser::kPaperWidth}) {
    browser_.Resize(width);
    if (width == Browser::kPaperWidth) browser_.Emulate(Browser::Media::kPrint);
    for (const std::string& query : {std::string(), "?q=llama&node=" + pool}) {
      Open(query);
      EXPECT_THAT(browser_.Text(".pending .prose"), HasSubstr("memory exhausted"));
      EXPECT_THAT(browser_.CutOff("main *"), IsEmpty()) << width << " " << query;
    }
  }
  Open();
  EXPECT_THAT(browser_.Text(".models .prose"),
              HasSubstr("100%, 80 GiB, on " + pool + ", which is tainted"));
  EXPECT_EQ(browser_.Evaluate("[...document.querySelectorAll('main div')].filter((box) => "
                              "getComputedStyle(box).overflowY !== 'visible').length"),
            0);
  EXPECT_THAT(browser_.PrintToPdf(), StartsWith("%PDF"));
}

}  // namespace
}  // namespace slicepack
