#include "extender/util/periodic_task.h"

#include <gtest/gtest.h>

#include <atomic>

#include "tests/support/eventually.h"

namespace slicepack {
namespace {

TEST(PeriodicTask, GoesOnAfterAnException) {
  std::atomic<int> runs = 0;
  PeriodicTask task(kRealTime, {"count", std::chrono::milliseconds(1)}, [&] {
    if (++runs < 3) throw std::out_of_range("a bug");
  });
  task.Start();
  EXPECT_TRUE(Eventually([&] { return runs > 4; }));
}

}  // namespace
}  // namespace slicepack
