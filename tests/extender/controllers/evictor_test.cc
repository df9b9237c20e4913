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
  EXPECT_EQ(state.LockScheduler()->reservations().OfPod(urgent_.pod->uid), nullptr);
}

TEST_F(Evicting, AGangThatHasLostAMemberLosesTheRestThoughOneIsRefused) {
  state.LockCache()->SetNode(NodeWith(1).Named("n2").node());
  for (const char* name : {"g0", "g1", "g2"}) {
    PodBuilder member = Share(300).Named(name);
    member->gang = {"g", 3};
    Add(member, "n2");
  }
  const PodObject other = Add(Share(200).Named("other").Priority(10));
  state.LockScheduler()->Filter(other, std::vector<std::string_view>{"n2"}, time.Now());
  Fail("Evict g1", 429);
  evictor_.Start();
  ASSERT_TRUE(Eventually([&] { return api.Count("Withdraw other") == 1; }));
  EXPECT_EQ(api.Count("Evict g0") + api.Count("Evict g2"), 2);
}

}  // namespace
}  // namespace slicepack
