#include "formats/views/cluster_view.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "formats/views/gpu_map.h"
#include "tests/support/builders.h"

namespace slicepack {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> Warnings(const NodeBuilder& node) {
  Ledger ledger;
  return BookingWarnings(node.AddTo(ledger));
}

Json DocumentOf(const NodeBuilder& node) {
  Ledger ledger;
  return NodeDocument(ViewNode(node.AddTo(ledger)));
}

std::vector<std::string> CardTroubles(const NodeBuilder& node) {
  const Json gpus = DocumentOf(node)["gpus"];
  std::vector<std::string> troubles;
  troubles.reserve(gpus.size());
  for (const Json& gpu : gpus) troubles.push_back(gpu["trouble"]);
  return troubles;
}

TEST(ClusterDocument, HasThePublishedFieldsAndLeavesOutHolds) {
  Ledger ledger;
  NodeWith(1).Shared(4).Using(0, Share(250).Named("web-1")).AddTo(ledger);
  Booking hold = NodeWith(1).Using(0, 500).bookings()[0];
  hold.kind = Booking::Kind::kHold;
  ledger.Book(hold);
  EXPECT_EQ(ClusterDocument(ViewCluster(ledger)), ParseJson(R"(
    {"version": 1, "nodes": [{"name": "n1", "pinnable": true, "cordoned": false, "warnings": [],
      "trouble": "", "maintenance": "none", "taints": [], "otherPods": 0,
      "gpus": [{"id": "0", "index": 0, "model": "T4", "memoryMiB": 15360, "usableMemoryMiB": 15360,
        "sharing": "time-slicing", "replicas": 4, "maxClients": 4, "healthy": true,
        "cordoned": false, "inService": true, "usedClients": 1, "usedMilli": 250,
        "usedMemoryMiB": 3840, "pods": ["default/web-1"], "podsPresumed": false,
        "trouble": "", "fault": "", "overbooked": false,
        "bookings": [{"pod": "default/web-1", "milli": 250, "memoryMiB": 3840}],
        "migSlices": []}]}]})"));
}

TEST(ClusterDocument, SaysWhyANodeOrACardIsOutOfService) {
  NodeBuilder node = NodeWith(2).Tainted({"team", "ml", TaintEffect::kNoExecute});
  node->maintenance = Maintenance::kDriverRemoval;
  node->gpus[0].healthy = false;
  node->gpus[0].fault = "Xid 79";
  node->gpus[1].cordoned = true;
  const Json document = DocumentOf(node);
  EXPECT_EQ(document["trouble"], "in maintenance");
  EXPECT_EQ(document["maintenance"], "driver-upgrade");
  EXPECT_EQ(document["taints"],
            ParseJson(R"([{"key": "team", "value": "ml", "effect": "NoExecute"}])"));
  EXPECT_THAT(CardTroubles(node), ElementsAre("unhealthy", "cordoned"));
  EXPECT_EQ(document["gpus"][0]["fault"], "Xid 79");
}

TEST(ClusterDocument, ACardKeepsItsIndexWhenAnotherIsLost) {
  NodeBuilder node = NodeWith(2);
  node->gpus[1].id = "GPU-b";
  node->gpus[1].index = 3;
  const Json gpus = DocumentOf(node)["gpus"];
  EXPECT_EQ(gpus[0]["index"], 0);
  EXPECT_EQ(gpus[1]["index"], 3);
}

TEST(ClusterDocument, MarksAStoppingPodAndListsASlicesPodOnTheSlice) {
  const NodeBuilder node = NodeWith(1, "A30", 24576)
                               .Sliced(2, "2g.12gb")
                               .Running(Units(1, "nvidia.com/mig-2g.12gb").Named("c"));
  Ledger ledger;
  node.AddTo(ledger);
  Booking stopping = node.bookings()[0];
  stopping.leaves_s = 30;
  ledger.Book(stopping);
  const Json gpu = NodeDocument(ViewCluster(ledger)[0])["gpus"][0];
  EXPECT_EQ(gpu["bookings"], Json::array());
  EXPECT_EQ(
      gpu["migSlices"][0]["bookings"],
      ParseJson(R"([{"pod": "default/c", "milli": 1000, "memoryMiB": 12288, "stopping": true}])"));
}

TEST(ClusterDocument, OtherPodsAreThoseWithoutGpusThatADrainWouldMove) {
  PodBuilder daemon = NoGpu();
  daemon->belongs_to_node = true;
  const NodeBuilder node =
      NodeWith(1).Using(0, 500).Running(NoGpu()).Running(NoGpu()).Running(daemon);
  EXPECT_EQ(DocumentOf(node)["otherPods"], 2);
}

TEST(ClusterDocument, ACardThatNoKindOfPodCanGetIsBlocked) {
  EXPECT_THAT(CardTroubles(NodeWith(2).Using(0, 600)), ElementsAre("", ""));
  EXPECT_THAT(CardTroubles(NodeWith(2).Running(Units(1))), ElementsAre("", ""));
  const NodeBuilder mixed = NodeWith(2).Using(0, 600).Running(Units(1));
  EXPECT_THAT(CardTroubles(mixed), ElementsAre("blocked", "blocked"));
  EXPECT_EQ(DocumentOf(mixed)["gpus"][1]["inService"], false);
  EXPECT_THAT(CardTroubles(NodeWith(1).Running(Units(1, "nvidia.com/mig-1g.5gb"))),
              ElementsAre("blocked"));
}

TEST(ClusterDocument, ACardThatThePluginWithholdsIsCountedEvenIfAllHavePods) {
  NodeBuilder node = NodeWith(2).Running(Units(2));
  node->pinning = Pinning::kUnnamedBadCard;
  node->pools[0].allocatable = 1;
  EXPECT_THAT(CardTroubles(node), ElementsAre("", "presumed unhealthy"));
}

TEST(GpuMap, NeverShowsMoreMemoryFreeThanThereIs) {
  const auto map_with = [](Mib used) {
    Ledger ledger;
    NodeWith(1, "A10", 23028).Using(0, Memory(used)).AddTo(ledger);
    return RenderGpuMap(ViewCluster(ledger));
  };
  // The card has 22.49 GiB, and the first pod 13.11 GiB.
  EXPECT_THAT(map_with(13425), HasSubstr(" 13.2Gi/22.4Gi "));
  EXPECT_THAT(map_with(23028), HasSubstr(" 22.4Gi/22.4Gi "));
  EXPECT_THAT(map_with(100), HasSubstr(" 100Mi/22.4Gi "));
  EXPECT_THAT(map_with(23028), HasSubstr("1 of 1 GPU booked (100.0%) by 1 pod on 1 node;"));
}

TEST(GpuMap, ShowsEachGpuAndSliceWithItsPods) {
  Ledger ledger;
  NodeWith(2).Using(0, Share(250).Named("a")).Using(0, Memory(1024).Named("b")).AddTo(ledger);
  NodeWith(1, "A30", 24576)
      .Named("n2")
      .Sliced(2, "2g.12gb")
      .Running(Units(1, "nvidia.com/mig-2g.12gb").Named("c"))
      .AddTo(ledger);
  EXPECT_EQ(RenderGpuMap(ViewCluster(ledger)),
            "NODE  GPU  MODEL      SHARE               MEMORY      CLIENTS  PODS\n"
            "n1    0    T4         [###.......] 31.6%  4.8Gi/15Gi  2/48     default/a (25%)\n"
            "                                                               default/b (6.6%)\n"
            "      1    T4         [..........]    0%  0/15Gi      0/48\n"
            "n2    0    A30        [#####.....]   50%  12Gi/24Gi\n"
            "      0:0    2g.12gb  [##########]  100%  12Gi/12Gi   1/1      ~default/c (100%)\n"
            "      0:1    2g.12gb  [..........]    0%  0/12Gi      0/1\n"
            "\n"
            "0.816 of 3 GPUs booked (27.2%) by 3 pods on 2 nodes; 1 idle.\n"
            "~ The kubelet chose the device; it may be another one.\n");
}

TEST(BookingWarnings, NameWhatSlicepackDidNotAllow) {
  EXPECT_THAT(Warnings(NodeWith(2).Using(0, 500).Using(0, 500).Running(NoGpu())), ElementsAre());
  EXPECT_THAT(Warnings(NodeWith(1).Using(0, 600).Using(0, 600)),
              ElementsAre(HasSubstr("GPU 0 is overbooked")));
  EXPECT_THAT(Warnings(NodeWith(2).Using(0, 600).Running(Units(1))),
              ElementsAre(HasSubstr("another scheduler")));
  EXPECT_THAT(Warnings(NodeWith(1).Running(Share(100).Named("a"))),
              ElementsAre(HasSubstr("default/a asks for a GPU by annotation")));
  EXPECT_THAT(Warnings(NodeWith(1).Running(Units(1, "nvidia.com/mig-1g.5gb"))),
              ElementsAre(HasSubstr("no longer offers")));
}

}  // namespace
}  // namespace slicepack
