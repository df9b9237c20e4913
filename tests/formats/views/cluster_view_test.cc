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

TEST(ClusterDocument, HasThePublishedFieldsAndLeavesOutHolds) {
  Ledger ledger;
  NodeWith(1).Shared(4).Using(0, Share(250).Named("web-1")).AddTo(ledger);
  Booking hold = NodeWith(1).Using(0, 500).bookings()[0];
  hold.kind = Booking::Kind::kHold;
  ledger.Book(hold);
  EXPECT_EQ(ClusterDocument(ViewCluster(ledger)), ParseJson(R"(
    {"version": 1, "nodes": [{"name": "n1", "pinnable": true, "cordoned": false, "warnings": [],
      "gpus": [{"id": "0", "model": "T4", "memoryMiB": 15360, "usableMemoryMiB": 15360,
        "sharing": "time-slicing", "replicas": 4, "maxClients": 4, "healthy": true,
        "cordoned": false, "inService": true, "usedClients": 1, "usedMilli": 250,
        "usedMemoryMiB": 3840, "pods": ["default/web-1"], "podsPresumed": false,
        "migSlices": []}]}]})"));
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
