#include "tests/extender/scheduler/stage.h"

namespace slicepack {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

// The nodes a, b and c are full of the pods s0 to s23, eight to each, in order.
class LongWaitOf : public StageForEachWay {
 protected:
  void SetUp() override {
    Use({.after_s = 10, .for_s = 100});
    AddNodes(NodeWith(8), {"a", "b", "c"});
    Fill("s", 24);
  }
  void EndSmall(int first, int last) {
    for (int i = first; i <= last; ++i) End("s" + std::to_string(i));
  }
};
INSTANTIATE_TEST_SUITE_P(, LongWaitOf, AllWaysToAsk(), testing::PrintToStringParamName());

TEST_P(LongWaitOf, ALargePodGetsTheNearestRoomEvictsNoOneAndKeepsItThroughARestart) {
  EndSmall(9, 15);
  EXPECT_FALSE(Create(Eighths(8).Named("large").Priority(5).Polite()));
  Run(9);
  EXPECT_EQ(ReservedNode("large"), "");
  Run();
  EXPECT_EQ(ReservedNode("large"), "b");
  EXPECT_THAT(told_["large"], HasSubstr("room is kept for it on b"));

  Restart();
  EXPECT_FALSE(Create(Eighths(1).Named("peer").Priority(5).Polite()));
  EXPECT_TRUE(Create(Eighths(1).Named("higher").Priority(6)));
  Run(3);
  End("higher");
  End("s8");
  EXPECT_FALSE(Try("peer"));
  EXPECT_TRUE(Try("large"));
  EXPECT_THAT(evicted_, IsEmpty());
}

TEST_P(LongWaitOf, AGangGetsRoomForAllOfItsMembers) {
  EndSmall(1, 14);
  CreateGang("x", 2, Eighths(8));
  Run(10);
  Restart();
  EXPECT_FALSE(Create(Eighths(1).Named("thief")));
  End("s0");
  Run(2);
  EXPECT_FALSE(Try("thief"));
  EXPECT_THAT(NodesOf("x"), IsEmpty());
  End("s15");
  Run();
  EXPECT_THAT(NodesOf("x"), SizeIs(2));
}

TEST_P(LongWaitOf, MembersKeepTheirNodesWhileTheRoomComesFree) {
  EndSmall(3, 7);
  EndSmall(12, 15);
  CreateGang("x", 2, Eighths(8));
  Run(10);
  const std::string stored = pods_["x-0"].nomination;
  ASSERT_EQ(ReservedNode("x-0"), "a");
  EndSmall(9, 11);
  Run(2);
  EXPECT_EQ(pods_["x-0"].nomination, stored);
}

TEST_P(LongWaitOf, RoomThatComesNoNearerIsGivenUpAndOtherRoomIsTried) {
  EndSmall(2, 7);
  Create(Eighths(8).Named("large"));
  Run(60);
  End("s1");
  Run(99);
  EXPECT_EQ(ReservedNode("large"), "a");
  Run(4);
  EXPECT_EQ(ReservedNode("large"), "b");
  EXPECT_TRUE(Create(Eighths(1).Named("small")));
}

TEST_P(LongWaitOf, OneThatCouldNeverFitReservesNothingAndHoldsUpNoOne) {
  for (int i = 0; i < 20; ++i) Create(Eighths(9 + i).Named("huge" + std::to_string(i)));
  PodBuilder choosy = Eighths(8).Named("choosy");
  choosy->node_selector.labels = {{"pool", Requirement::Operator::kExists}};
  Create(choosy);
  Create(Eighths(8).Named("large"));
  Run(40);
  EXPECT_THAT(scheduler_->reservations().all(), SizeIs(1));
  EXPECT_NE(ReservedNode("large"), "");
}

TEST_P(LongWaitOf, TheRoomIsFreeAgainWhenThePodGoesOrTheSettingIsTurnedOff) {
  EndSmall(1, 7);
  for (const bool is_deleted : {true, false}) {
    Create(Eighths(8).Named("large"));
    Run(10);
    EXPECT_FALSE(Create(Eighths(1).Named("small")));
    is_deleted ? End("large") : Use({.after_s = 0});
    Run(4);
    EXPECT_THAT(NodesOf("small"), SizeIs(1));
    End("small");
  }
  EXPECT_THAT(pods_["large"].nomination, IsEmpty());
}

using LongWaitRules = Stage;

TEST_F(LongWaitRules, APodWithRulesOfItsOwnWaitsOnlyOnAnOfferedNodeUnlessThoseAreVolumes) {
  Use({.after_s = 1});
  AddNodes(NodeWith(1), {"a", "b"});
  ASSERT_TRUE(Create(Units(1).Named("s0")) && Create(Units(1).Named("s1")));
  Create(Units(1).Named("affine"), {"pod affinity"});
  Create(Units(1).Named("trainer"), {kVolumeClaims});
  Run(5);
  EXPECT_EQ(ReservedNode("affine"), "");
  EXPECT_EQ(ReservedNode("trainer"), "a");
}

TEST_F(LongWaitRules, APodThatIsTriedJustAfterItsDeletionGetsNoRoom) {
  Use({.after_s = 1});
  AddNodes(NodeWith(2), {"a"});
  ASSERT_TRUE(Create(WholeGpus(1).Named("small")));
  Create(WholeGpus(2).Named("gone"));
  const PodObject gone = pods_["gone"];
  End("gone");
  scheduler_->Filter(gone, std::vector<std::string_view>{"a"}, now_);
  Run(5);
  EXPECT_THAT(scheduler_->reservations().all(), IsEmpty());
}

TEST_F(LongWaitRules, ThoseBeyondTheFirstKeepOnlyAPartOfTheIdleGpus) {
  Use({.after_s = 10});
  AddNodes(NodeWith(8), {"a", "b"});
  for (int i = 0; i < 16; ++i) ASSERT_TRUE(Create(WholeGpus(1).Named("s" + std::to_string(i))));
  for (const char* name : {"s0", "s1", "s2", "s3", "s8", "s9", "s10"}) End(name);
  Create(WholeGpus(8).Named("young"));
  Create(WholeGpus(8).Named("important").Priority(1).Polite());
  Run(10);
  EXPECT_EQ(ReservedNode("important"), "a");
  EXPECT_EQ(ReservedNode("young"), "b");
  for (const char* name : {"s11", "s12"}) End(name);  // It would now keep 5 of the 9.
  Run();
  EXPECT_EQ(ReservedNode("important"), "a");
  EXPECT_EQ(ReservedNode("young"), "");
  EXPECT_THAT(told_["young"], HasSubstr("too many of the idle GPUs"));
}

TEST_F(LongWaitRules, AShareKeepsOnlyItsOwnGpu) {
  Use({.after_s = 1});
  AddNodes(NodeWith(2), {"a"});
  ASSERT_TRUE(Create(Share(800).Named("s0")) && Create(Share(400).Named("s1")));
  Create(Share(700).Named("large"));
  Run();
  EXPECT_FALSE(Create(Share(300).Named("beside")));
  EXPECT_TRUE(Create(Share(200).Named("elsewhere")));
}

}  // namespace
}  // namespace slicepack
