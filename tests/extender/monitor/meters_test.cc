#include "extender/monitor/meters.h"

#include <gtest/gtest.h>

namespace slicepack {
namespace {

TEST(Meters, TheFiguresAreStaleFromAWatchsFailureUntilItsNextAnswer) {
  Meters meters;
  meters.NoteHeard("pods", true);
  EXPECT_FALSE(meters.StaleSeconds());
  meters.NoteHeard("pods", false);
  meters.NoteHeard("nodes", true);
  EXPECT_TRUE(meters.StaleSeconds());
  meters.NoteHeard("pods", true);
  EXPECT_FALSE(meters.StaleSeconds());
}

}  // namespace
}  // namespace slicepack
