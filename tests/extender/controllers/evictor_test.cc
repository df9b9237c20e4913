#include "extender/controllers/evictor.h"

#include "tests/extender/replica_fixture.h"

namespace slicepack {
namespace {

class Evicting : public ReplicaTest {
 protected:
  Evicting() {
    Lead();
    Add(Share(500).Named("a").Priority(2), "n1");
    Add(Share(500).Named("b").Priority(1), "n1");
    Filter(urgent_ = Add(WholeGpus(1).Named("urgent").Priority(10)));
  }

  PodObject urgent_;
  Meters meters_;
  Evictor evictor_{state, context, meters_};
};

TEST_F(Evicting, EveryVictimIsTriedAndTheNominationStoredBeforeAnyIsEvicted) {
  evictor_.Start();
  ASSERT_TRUE(Eventually([&] { return api.Count("Store urgent") == 2; }));
  EXPECT_THAT(api.Calls(), testing::ElementsAre("Try a", "Try b", "Store urgent", "Evict a",
                                                "Evict b", "Store urgent"));
}

TEST_F(Evicting, OneRefusalSparesAllAndGivesTheRoomBack) {
  Fail("Try b", 429);
  evictor_.Start();
  ASSERT_TRUE(Eventually([&] { return api.Count("Withdraw urgent") == 1; }));
  EXPECT_THAT(api.Calls(), testing::ElementsAre("Try a", "Try b", "Withdraw urgent"));
  EXPECT_FALSE(state.LockScheduler()->HasNomination(urgent_.pod->uid, "n1"));
}

}  // namespace
}  // namespace slicepack
