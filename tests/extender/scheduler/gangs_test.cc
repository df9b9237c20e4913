#include "model/util/error.h"
#include "tests/extender/scheduler/stage.h"

namespace slicepack {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

class GangOf : public StageForEachWay {
 protected:
  GangOf() { AddNodes(NodeWith(8), {"a", "b", "c"}); }
};
INSTANTIATE_TEST_SUITE_P(, GangOf, AllWaysToAsk(), testing::PrintToStringParamName());

TEST_P(GangOf, TwoThatCompeteRunInTurnAndOnlyOneIsEverPartlyBound) {
  for (int i = 0; i < 4; ++i) {
    for (const char* gang : {"x", "y"}) EXPECT_FALSE(Create(Member(gang, 4, Eighths(4), i)));
  }
  Run(5);
  EXPECT_THAT(NodesOf("x"), SizeIs(4));
  EXPECT_THAT(NodesOf("y"), IsEmpty());
  EXPECT_EQ(told_["y-0"], "2 of 4 members of the gang default/y have room.");
  EXPECT_TRUE(Create(Eighths(8).Named("smaller")));
  EndAll("x");
  Run();
  EXPECT_THAT(NodesOf("y"), SizeIs(4));
}

TEST_P(GangOf, TheNextIsLetGoOnlyOnceTheLastIsBoundAndKeepsItsRoomMeanwhile) {
  CreateGang("x", 2, Eighths(8));
  CreateGang("y", 2, Eighths(4));
  EXPECT_THAT(Pass(), ElementsAre("x-0", "x-1"));
  EXPECT_TRUE(Try("x-0"));
  EXPECT_THAT(Pass(), IsEmpty());
  EXPECT_FALSE(Try("y-0"));
  EXPECT_THROW(scheduler_->Reserve(pods_["y-0"].pod->uid, ReservedNode("y-0")), Error);
  EXPECT_FALSE(Create(Eighths(1).Named("thief")));
  EXPECT_TRUE(Try("x-1"));
  EXPECT_THAT(Pass(), ElementsAre("y-0", "y-1"));
  EXPECT_FALSE(Create(Eighths(1).Named("urgent").Priority(9).Polite()));
}

TEST_P(GangOf, OneThatARestartLeftPartlyBoundGetsItsRoomBeforeAnyoneElse) {
  CreateGang("z", 3, Eighths(8));
  Pass();
  ASSERT_TRUE(Try("z-0"));
  CreateGang("urgent", 2, Eighths(8).Priority(5).Polite());
  Restart();
  EXPECT_FALSE(Create(Eighths(1).Named("thief")));
  Run(2);
  EXPECT_THAT(NodesOf("z"), UnorderedElementsAre("a", "b", "c"));
}

TEST_P(GangOf, OneThatIsIncompleteOrDisagreesKeepsNothingAndSaysWhy) {
  Use({.after_s = 1});
  CreateGang("few", 3, Eighths(8).Priority(9), 2);
  Create(Member("sizes", 2, Eighths(1), 0));
  Create(Member("sizes", 3, Eighths(1), 1));
  Create(Member("ranks", 2, Eighths(1), 0));
  Create(Member("ranks", 2, Eighths(1).Priority(1), 1));
  Run(5);
  EXPECT_THAT(told_["few-1"], HasSubstr("has only 2 of its 3 pods"));
  EXPECT_THAT(told_["sizes-0"], HasSubstr("sizes-0 has the gang size 2, and sizes-1 has 3"));
  EXPECT_THAT(told_["ranks-0"], HasSubstr("ranks-0 has the priority 0, and ranks-1 has 1"));
  Fill("other", 3, 8);
  Run(5);
  EXPECT_THAT(evicted_, IsEmpty());
}

TEST_P(GangOf, AnUrgentOnePreemptsOnlyIfAllOfItWillFitAndSurvivesARestart) {
  Fill("low", 24);
  CreateGang("hopeless", 4, Eighths(8).Priority(9));
  Run(3);
  EXPECT_THAT(evicted_, IsEmpty());

  CreateGang("urgent", 3, Eighths(2).Priority(9));
  Run(3);
  ASSERT_THAT(evicted_, SizeIs(6));
  End(evicted_[0]);
  End(evicted_[1]);
  Restart();
  Run(3);
  EXPECT_THAT(NodesOf("urgent"), IsEmpty());
  EXPECT_FALSE(Create(Eighths(1).Named("thief")));
  EndVictims();
  Run();
  EXPECT_THAT(NodesOf("urgent"), SizeIs(3));
  EXPECT_THAT(evicted_, SizeIs(6));
}

TEST_P(GangOf, OneWhoseVictimsNeverStopEvictsForThreeRoundsAtMost) {
  AddNodes(NodeWith(8), {"d", "e", "f", "g", "h", "i"});
  Fill("low", 9, 8);
  CreateGang("urgent", 2, Eighths(8).Priority(9));
  Run(50, 20);
  EXPECT_THAT(evicted_, SizeIs(2 * kMostPreemptions));
}

TEST_P(GangOf, AsAVictimItGoesWholeAndComesBackWhole) {
  CreateGang("low", 3, Eighths(8));
  Run();
  CreateGang("urgent", 1, Eighths(1).Priority(9));
  Run();
  EXPECT_THAT(evicted_, UnorderedElementsAre("low-0", "low-1", "low-2"));
  EXPECT_EQ(pods_[evicted_.back()].node, ReservedNode("urgent-0"));
  End(evicted_[0]);
  EXPECT_FALSE(Create(Member("low", 3, Eighths(8), 3)));
}

TEST_P(GangOf, MembersPastTheSizeAndReplacementsStartAlone) {
  CreateGang("x", 2, Eighths(8), 4);
  Run(3);
  EXPECT_THAT(NodesOf("x"), SizeIs(3));
  EXPECT_THAT(pods_["x-3"].node, IsEmpty());
  EndAll("x-3");
  End("x-1");
  End("x-2");
  EXPECT_TRUE(Create(Member("x", 2, Eighths(8), 9)));
}

TEST_P(GangOf, WhileItIsBeingBoundItIsNoVictimAndOutlastsAnOutage) {
  CreateGang("x", 3, Eighths(8));
  Pass();
  ASSERT_TRUE(Try("x-0"));
  CreateGang("urgent", 1, Eighths(1).Priority(9));
  CreateGang("next", 2, Eighths(8));
  for (int i = 0; i < 20; ++i) EXPECT_THAT(Pass(10), IsEmpty());
  EXPECT_THAT(evicted_, IsEmpty());
  EXPECT_TRUE(Try("x-1") && Try("x-2"));
  Run();
  EXPECT_THAT(evicted_, SizeIs(3));
}

TEST_P(GangOf, ASinglePodOfHigherPriorityHasTheFirstChanceAtFreedRoom) {
  Fill("low", 3, 8);
  Create(Eighths(8).Named("important").Priority(9).Polite());
  CreateGang("x", 2, Eighths(4));
  End("low0");
  Pass();
  EXPECT_FALSE(Try("x-0"));
  EXPECT_TRUE(Try("important"));
}

TEST_P(GangOf, ALongWaitForItsEndDoesNotKeepOutItsReplacement) {
  Use({.after_s = 1});
  CreateGang("x", 3, Eighths(8));
  Run();
  CreateGang("next", 3, Eighths(8));
  Run();
  End("x-2");
  Create(Member("x", 3, Eighths(8), 3));
  Run(2);
  EXPECT_THAT(NodesOf("x"), SizeIs(3));
  EXPECT_NE(ReservedNode("next-0"), "");
}

TEST_P(GangOf, ItIsHeldBackAgainIfAMemberIsDeletedBeforeAnyIsBound) {
  CreateGang("x", 3, Eighths(8));
  Pass();
  End("x-2");
  EXPECT_FALSE(Try("x-0"));
  Run();
  EXPECT_THAT(scheduler_->reservations().all(), IsEmpty());
}

TEST_P(GangOf, AMemberThatKubeSchedulerRefusesKeepsItsRoomOnlyBriefly) {
  CreateGang("x", 3, Eighths(8));
  Pass();
  never_offered_ = {ReservedNode("x-2")};
  ASSERT_TRUE(Try("x-0") && Try("x-1"));
  scheduler_->Preempt(pods_["x-2"], {}, now_);
  Run(35);
  EXPECT_THAT(scheduler_->reservations().all(), IsEmpty());
}

using GangRules = Stage;

TEST_F(GangRules, MembersWithVolumesGetTheirRoomBackAfterARestartToo) {
  AddNodes(NodeWith(2), {"a"});
  for (int i = 0; i < 2; ++i) Create(Member("x", 2, WholeGpus(1), i), {kVolumeClaims});
  Pass();
  ASSERT_TRUE(Try("x-0"));
  Restart();
  EXPECT_FALSE(Create(WholeGpus(1).Named("thief")));
  EXPECT_TRUE(Try("x-1"));
}

TEST_F(GangRules, OneWithHostPortsHasItsNodesOfferedAgainBeforeItIsLetGo) {
  AddNodes(NodeWith(8), {"a", "b", "c"});
  PodBuilder like = WholeGpus(1);
  like->peer_demands = {{.topology_key = "kubernetes.io/hostname", .host_port = 29500}};
  for (int i = 0; i < 4; ++i) Create(Member(i < 2 ? "x" : "y", 2, like, i), {"host ports"});
  Run(2);
  const Names taken = NodesOf("x");
  ASSERT_THAT(taken, SizeIs(2));
  never_offered_.insert(taken.begin(), taken.end());
  Run(60);
  EXPECT_THAT(NodesOf("y"), IsEmpty());
}

TEST_F(GangRules, APodWithoutGpusEvictsNoOneForCpuThatIsKept) {
  Use({.after_s = 1});
  AddNodes(NodeWith(1), {"a"});
  ASSERT_TRUE(Create(WholeGpus(1).Named("busy")) && Create(NoGpu().Cores(60).Named("filler")));
  Create(WholeGpus(1).Cores(40).Named("large").Priority(5).Polite());
  Run();
  const std::vector<VictimList> offered = {{"a", {"filler"}}};
  EXPECT_THAT(scheduler_->Preempt({.pod = NoGpu().Cores(40).Priority(5)}, offered, now_),
              IsEmpty());
  EXPECT_EQ(scheduler_->Preempt({.pod = NoGpu().Cores(20).Priority(5)}, offered, now_), offered);
}

TEST_F(GangRules, ALauncherWithoutGpusWaitsForTheWorkersAndItsCpuIsKept) {
  AddNodes(NodeWith(1), {"gpu"});
  AddNodes(NodeWith(0).Cores(4), {"cpu"});
  ASSERT_TRUE(Create(WholeGpus(1).Named("busy")));
  EXPECT_FALSE(Create(Member("job", 2, NoGpu().Cores(4), 0)));
  EXPECT_FALSE(Create(Member("job", 2, WholeGpus(1).Cores(64), 1)));
  Run();
  End("busy");
  Pass();
  EXPECT_FALSE(Create(NoGpu().Cores(1).Named("thief")));
  EXPECT_TRUE(Try("job-0") && Try("job-1"));
  EXPECT_THAT(NodesOf("job"), ElementsAre("cpu", "gpu"));
}

TEST_F(GangRules, ItTakesOneNodeOrElseOneNvlinkDomainOrElseOneZone) {
  const std::string zone = "topology.kubernetes.io/zone";
  AddNodes(NodeWith(4), {"a1"}, {{zone, "a"}});
  AddNodes(NodeWith(2), {"b1", "b2", "b3", "b4"}, {{zone, "b"}});
  AddNodes(NodeWith(2), {"c1", "c2", "c3"}, {{zone, "c"}, {"nvidia.com/gpu.clique", "x.1"}});
  for (const auto& [size, place] : {std::pair(3, "a"), {5, "c"}, {7, "b"}}) {
    CreateGang("x", size, WholeGpus(1));
    Run();
    EXPECT_THAT(NodesOf("x"), testing::AllOf(SizeIs(size), Each(testing::StartsWith(place))));
    EndAll("x");
    Pass();
  }
}

TEST_F(GangRules, MembersKeepToTheirOwnAntiAffinityAndSpreadOnOfferedNodesOnly) {
  AddNodes(NodeWith(8), {"a1", "a2", "a3"}, {{"zone", "a"}});
  AddNodes(NodeWith(8), {"b1"}, {{"zone", "b"}});
  never_offered_ = {"a1"};
  const auto create = [&](int size, PeerDemand::Kind kind, const char* key) {
    EndAll("x");
    Pass();
    PodBuilder like = WholeGpus(1).Labelled({{"app", "x"}});
    like->peer_demands = {{kind, key, {{"app", Requirement::Operator::kIn, {"x"}}}}};
    for (int i = 0; i < size; ++i) Create(Member("x", size, like, i), {"rules"});
    Run(2);
    return NodesOf("x");
  };
  using enum PeerDemand::Kind;
  EXPECT_THAT(create(3, kApart, "kubernetes.io/hostname"), UnorderedElementsAre("a2", "a3", "b1"));
  EXPECT_THAT(create(4, kApart, "kubernetes.io/hostname"), IsEmpty());
  EXPECT_THAT(create(4, kSpread, "zone"), UnorderedElementsAre("a2", "a2", "b1", "b1"));
  EXPECT_THAT(create(17, kTogether, "zone"), IsEmpty());
}

TEST_F(GangRules, RoomThatKubeSchedulerWillNotUseIsGivenBackAndNotTriedAgain) {
  AddNodes(NodeWith(2), {"a"});
  never_offered_ = {"a"};
  CreateGang("x", 2, WholeGpus(1));
  Run();
  EXPECT_EQ(ReservedNode("x-0"), "a");
  Run(60);
  EXPECT_EQ(ReservedNode("x-0"), "");
  never_offered_.clear();
  Try("x-0");
  Try("x-1");
  Run();
  EXPECT_THAT(NodesOf("x"), SizeIs(2));
}

TEST_F(GangRules, ALastPodStartsAloneOnceASiblingIsKnownToHaveSucceeded) {
  AddNodes(NodeWith(2), {"a"});
  CreateGang("x", 4, WholeGpus(1), 1);
  pods_["x-0"].controller_uid = "job";
  scheduler_->cache().ObservePod(pods_["x-0"]);
  Run(20);
  const std::vector<Gangs::Question> questions = scheduler_->TakeGangQuestions();
  ASSERT_THAT(questions, SizeIs(1));
  EXPECT_THAT(questions[0].controllers, ElementsAre("job"));
  EXPECT_THAT(NodesOf("x"), IsEmpty());
  scheduler_->NoteSucceeded(questions[0].id);
  Run();
  EXPECT_THAT(NodesOf("x"), SizeIs(1));
}

TEST_F(GangRules, OtherProjectsGroupsCountOnlyWhileTheSettingSaysSo) {
  AddNodes(NodeWith(8), {"a"});
  const auto member = [](const char* name, Gang::Source source) {
    PodBuilder pod = Member(name, 2, WholeGpus(1), 0);
    pod->gang.source = source;
    return pod;
  };
  EXPECT_TRUE(Create(member("before", Gang::Source::kKueue)));
  scheduler_->UseSettings({}, {.kueue = true, .leader_worker_set = true});
  EXPECT_FALSE(Create(member("kueue", Gang::Source::kKueue)));
  EXPECT_FALSE(Create(member("leader", Gang::Source::kLeaderWorkerSet)));
  Run(GangRoll::kLoneLeaderS);
  EXPECT_THAT(NodesOf("leader"), SizeIs(1));
  EXPECT_THAT(NodesOf("kueue"), IsEmpty());
  scheduler_->UseSettings({}, {});
  Run();
  EXPECT_THAT(NodesOf("kueue"), SizeIs(1));
}

TEST_F(GangRules, AVictimThatALaterOneMakesNeedlessIsSpared) {
  AddNodes(NodeWith(1), {"a"});
  ASSERT_TRUE(Create(WholeGpus(1).Named("small")));
  AddNodes(NodeWith(4), {"b"});
  ASSERT_TRUE(Create(WholeGpus(4).Named("large")));
  CreateGang("urgent", 3, WholeGpus(1).Priority(9));
  Run();
  EXPECT_THAT(evicted_, ElementsAre("large"));
}

TEST_F(GangRules, ReplicasThatPreemptTogetherNeverCountOnTheSameCpuOrBreakTheirAntiAffinity) {
  AddNodes(NodeWith(2).Cores(16), {"a", "b", "c"});
  for (const bool is_repellent : {false, true}) {
    for (int i = 0; i < 6; ++i) ASSERT_TRUE(Create(WholeGpus(1).Named("low" + std::to_string(i))));
    PodBuilder replica = WholeGpus(1).Cores(is_repellent ? 1 : 10).Priority(9);
    if (is_repellent)
      replica->peer_demands = {{PeerDemand::Kind::kApart, "kubernetes.io/hostname"}};
    for (const char* name : {"r0", "r1", "r2"}) Create(replica.Named(name));
    Run();
    EXPECT_THAT(evicted_, SizeIs(3));
    EndVictims();
    Run(3);
    EXPECT_THAT(NodesOf("r"), UnorderedElementsAre("a", "b", "c"));
    EndAll("");
    evicted_.clear();
  }
}

}  // namespace
}  // namespace slicepack
