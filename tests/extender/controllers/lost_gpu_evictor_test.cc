#include "extender/controllers/lost_gpu_evictor.h"

#include "tests/extender/replica_fixture.h"

namespace slicepack {
namespace {

using LosingAGpu = ReplicaTest;

TEST_F(LosingAGpu, EvictsOnlyPodsThatWillBeReplacedAndOnlyAfterTheWait) {
  Lead();
  PodBuilder replica = Share(300).Named("replica");
  replica->has_controller = true;
  Add(replica, "n1");
  Add(Share(300).Named("bare"), "n1");
  Node node = NodeWith(1).node();
  node.has_inventory = node.gpus[0].lost = true;
  state.LockCache()->SetNode(node);

  LostGpuEvictor evictor(state, context);
  evictor.UseSettings({.evictions = {.lost_gpu = true, .lost_gpu_s = 300}});
  const Time start = time.Now();
  ASSERT_TRUE(Eventually([&] {
    time.Advance(std::chrono::seconds(5));
    leadership.Require(std::chrono::seconds(30));
    return api.Count("Evict replica") > 0;
  }));
  EXPECT_GE(time.Now() - start, std::chrono::seconds(300));
  EXPECT_EQ(api.Count("Evict bare"), 0);
}

}  // namespace
}  // namespace slicepack
