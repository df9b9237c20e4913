#include "tests/extender/replica_fixture.h"

namespace slicepack {
namespace {

class Binding : public ReplicaTest {
 protected:
  void Bind() { binder.Bind(*pod_.pod, "n1", term_); }

  const Leadership::Term term_ = Lead();
  const PodObject pod_ = Add(Share(600).Named("p"));
};

TEST_F(Binding, ARefusalFreesTheRoomAtOnce) {
  Fail("Bind p", 403);
  EXPECT_THROW(Bind(), kube::ApiError);
  EXPECT_EQ(Booked(), 0);
  EXPECT_EQ(api.Count("Bump p"), 0);
}

TEST_F(Binding, AnUnknownOutcomeKeepsTheRoomUntilThePodHasBeenChanged) {
  Fail("Bind p", kube::ApiError::kNoReply);
  Fail("Bump p", 503);
  EXPECT_THROW(Bind(), kube::ApiError);
  ASSERT_TRUE(Eventually([&] { return api.Count("Bump p") >= 2; }));
  EXPECT_EQ(Booked(), 600);
  Mend();
  EXPECT_TRUE(Eventually([&] { return Booked() == 0; }));
}

TEST_F(Binding, AFenceThatIsForbiddenOutwaitsTheWrite) {
  Fail("Bind p", kube::ApiError::kNoReply);
  Fail("Bump p", 403);
  EXPECT_THROW(Bind(), kube::ApiError);
  ASSERT_TRUE(Eventually([&] { return api.Count("Bump p") >= 2; }));
  EXPECT_EQ(Booked(), 600);
  time.Advance(std::chrono::seconds(70));
  EXPECT_TRUE(Eventually([&] { return Booked() == 0; }));
}

TEST_F(Binding, AnotherSchedulersPodIsRefused) {
  const PodObject other = Add(Share(100).Named("other"), "", "volcano");
  EXPECT_THAT([&] { binder.Bind(*other.pod, "n1", term_); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("--served-schedulers")));
  EXPECT_THAT(api.Calls(), testing::IsEmpty());
}

TEST_F(Binding, OneThatLandedAfterAllKeepsItsRoom) {
  Fail("Bind p", 500);
  Fail("Bump p", 503);
  EXPECT_THROW(Bind(), kube::ApiError);
  api.state.Lock()->pods["p"] = {.pod = pod_.pod, .revision = 2, .node = "n1", .grants = {{"0"}}};
  ASSERT_TRUE(Eventually([&] { return state.LockCache()->WaitingGpuPods().empty(); }));
  EXPECT_EQ(Booked(), 600);
}

TEST_F(Binding, AStaleRevisionIsTriedAgain) {
  api.state.Lock()->pods["p"].revision = 5;
  Bind();
  EXPECT_THAT(api.Calls(), testing::ElementsAre("Bind p", "Get p", "Bind p"));
  EXPECT_EQ(Booked(), 600);
}

TEST_F(Binding, AFailureThatIsNotTheApiServersDoesNotKeepTheRoomForEver) {
  Fail("Bind p", 409);
  Fail("Get p", 1);
  EXPECT_THROW(Bind(), Error);
  EXPECT_TRUE(Eventually([&] { return Booked() == 0; }));
}

TEST_F(Binding, NoneIsSentOnceTheLeaseHasChangedHands) {
  api.state.Lock()->lease.holder = "other_1";
  EXPECT_THROW(Bind(), kube::ApiError);
  EXPECT_EQ(api.Count("Bind p"), 0);
  EXPECT_EQ(Booked(), 0);
}

}  // namespace
}  // namespace slicepack
