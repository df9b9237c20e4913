#include "extender/controllers/waker.h"

#include "tests/extender/replica_fixture.h"

namespace slicepack {
namespace {

using Waking = ReplicaTest;

TEST_F(Waking, PodsThatCannotBeChangedHoldUpNoOthers) {
  Lead();
  const PodObject running = Add(WholeGpus(1).Priority(9), "n1");
  for (int i = 0; i < 8; ++i) {
    const std::string name = "stuck-" + std::to_string(i);
    Fail("Bump " + name, 500);
    Filter(Add(Share(100).Named(name).Priority(1)));
  }
  Filter(Add(Share(100).Named("last")));
  state.LockCache()->RemovePod(running.pod->uid);

  Waker waker(state, context);
  waker.Start();
  EXPECT_TRUE(Eventually([&] { return api.Count("Bump last") == 1; }));
  EXPECT_TRUE(Eventually([&] { return api.Count("Bump stuck-0") >= 2; }));
}

TEST_F(Waking, APodThatCannotBeChangedIsGivenUpAfterNineTries) {
  Lead();
  const PodObject running = Add(WholeGpus(1), "n1");
  Fail("Bump stuck", 500);
  Filter(Add(Share(100).Named("stuck")));
  state.LockCache()->RemovePod(running.pod->uid);

  Waker waker(state, context);
  waker.Start();
  const auto tries_a_minute_later = [&] {
    time.Advance(std::chrono::minutes(1));
    return api.Count("Bump stuck");
  };
  ASSERT_TRUE(Eventually([&] { return tries_a_minute_later() == 9; }));
  EXPECT_TRUE(
      Consistently([&] { return tries_a_minute_later() == 9; }, std::chrono::milliseconds(500)));
}

}  // namespace
}  // namespace slicepack
