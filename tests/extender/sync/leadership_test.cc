#include "tests/extender/replica_fixture.h"

namespace slicepack {
namespace {

using Leading = ReplicaTest;

TEST_F(Leading, AStandbySaysWhoLeadsAndWritesNothing) {
  api.state.Lock()->lease.holder = "other_1";
  Add(Share(500));
  EXPECT_THAT([&] { Lead(); }, testing::ThrowsMessage<Error>(testing::HasSubstr("\"other_1\"")));
  EXPECT_THAT(api.Calls(), testing::IsEmpty());
}

TEST_F(Leading, BeginsOnlyOnceEachPendingGpuPodHasBeenFenced) {
  Add(Share(500).Named("gpu"));
  Add(NoGpu().Named("plain"));
  Fail("Bump gpu", 503);
  leadership.Start();
  ASSERT_TRUE(Eventually([&] { return api.Count("Bump gpu") >= 2; }));
  EXPECT_EQ(leadership.Leading(), Leadership::kNoTerm);
  Mend();
  EXPECT_TRUE(Eventually([&] { return leadership.Leading() != Leadership::kNoTerm; }));
  EXPECT_EQ(api.Count("Bump plain"), 0);
}

TEST_F(Leading, NeitherWritesToNorWaitsForAnotherSchedulersPods) {
  PodObject queued = Add(WholeGpus(1).Named("queued"), "", "volcano");
  queued.nominated_node = "n1";
  state.LockCache()->ObservePod(queued);
  Fail("Bump queued", 503);
  Lead();
  state.LockScheduler()->Tick(time.Now(), 1);
  EXPECT_EQ(Booked(), 0);
  state.LockScheduler()->Tick(time.Now() + std::chrono::hours(2), 1);
  EXPECT_THAT(state.LockScheduler()->TakeReservationTasks(), testing::IsEmpty());
  EXPECT_THAT(api.Calls(), testing::IsEmpty());
}

TEST_F(Leading, EndsWhenTheLeaseCannotBeReadForAsLongAsItLasts) {
  const Leadership::Term term = Lead();
  api.state.Lock()->is_lease_readable = false;
  time.Advance(std::chrono::seconds(5));
  EXPECT_EQ(leadership.Leading(), term);
  time.Advance(std::chrono::seconds(15));
  EXPECT_EQ(leadership.Leading(), Leadership::kNoTerm);
}

TEST_F(Leading, ALeaseThatLeftAndCameBackUnseenIsANewTerm) {
  const Leadership::Term first = Lead();
  EXPECT_NO_THROW(leadership.Confirm(first));
  api.state.Lock()->lease.tenure = "third";
  EXPECT_THROW(leadership.Confirm(first), kube::ApiError);
  EXPECT_GT(leadership.Require(std::chrono::seconds(30)), first);
}

}  // namespace
}  // namespace slicepack
