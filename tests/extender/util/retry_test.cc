#include "extender/util/retry.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace slicepack {
namespace {

using std::chrono_literals::operator""ms;

TEST(RetryPolicy, ThePauseDoublesUpToItsLimit) {
  const RetryPolicy policy{RetryPolicy::kUntilDone, 100ms, 500ms};
  EXPECT_EQ(policy.PauseAfter(1), 100ms);
  EXPECT_EQ(policy.PauseAfter(3), 400ms);
  EXPECT_EQ(policy.PauseAfter(4), 500ms);
  EXPECT_EQ(policy.PauseAfter(1'000'000), 500ms);
}

TEST(RetryPolicy, TriesOnlySoOftenAndOnlyWhileItMayHelp) {
  for (const bool may_pass : {true, false}) {
    int tries = 0;
    const auto fail = [&] {
      ++tries;
      throw std::out_of_range("busy");
    };
    const RetryPolicy policy{.most_tries = 3};
    EXPECT_THROW(policy.Run<std::out_of_range>(fail, [&](const auto&) { return may_pass; }),
                 std::out_of_range);
    EXPECT_EQ(tries, may_pass ? 3 : 1);
  }
}

}  // namespace
}  // namespace slicepack
