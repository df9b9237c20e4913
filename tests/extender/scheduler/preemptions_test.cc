#include <gmock/gmock.h>

#include "extender/scheduler/planner.h"
#include "model/util/error.h"
#include "policies/scoring/baselines/best_fit.h"
#include "tests/support/builders.h"

namespace slicepack {
namespace {

using std::chrono_literals::operator""s;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

// Two nodes of one GPU, each with two halves: the younger on n1 are a and b, and on n2 are c and d.
class Nominations : public testing::Test {
 protected:
  Nominations() {
    planner_.SetNode(NodeWith(1).Named("n1").node());
    planner_.SetNode(NodeWith(1).Named("n2").node());
    for (const char* name : {"d", "c", "b", "a"}) {
      pods_[name] = {.pod = Share(500).Named(name),
                     .revision = 1,
                     .node = *name < 'c' ? "n1" : "n2",
                     .grants = {{"0"}},
                     .started_s = std::ssize(pods_)};
      planner_.ObservePod(pods_[name]);
    }
  }

  bool Passes(const PodObject& object, const std::vector<std::string_view>& nodes = {"n1", "n2"}) {
    planner_.ObservePod(object);
    return std::ranges::count(planner_.Filter(object, nodes, now_).by_node, Verdicts::kFits) > 0;
  }
  static PodObject Waiting(const PodBuilder& pod) { return {.pod = pod, .revision = 1}; }
  const std::string& Uid(const std::string& name) { return pods_.at(name).pod->uid; }
  void Terminate(const std::string& name) {
    pods_[name].leaves_s = 1030;
    planner_.ObservePod(pods_[name]);
  }
  // The victims of the tasks since the last call, and "withdrawn" for each nomination that ended.
  std::vector<std::string> Tasks() {
    std::vector<std::string> names;
    for (const PreemptionTask& task : planner_.TakePreemptionTasks()) {
      if (task.kind == PreemptionTask::Kind::kWithdraw) names.emplace_back("withdrawn");
      for (const auto& victim : task.victims) names.push_back(victim->name);
    }
    return names;
  }

  Planner planner_{std::make_shared<BestFit>()};
  Time now_{1000s};
  std::map<std::string, PodObject> pods_;
  const PodObject urgent_ = Waiting(Share(500).Priority(10));
};

TEST_F(Nominations, RetriesEvictNoMoreAndOnlyHigherPriorityTakesTheRoom) {
  for (int i = 0; i < 3; ++i) EXPECT_FALSE(Passes(urgent_));
  EXPECT_THAT(Tasks(), ElementsAre("a"));
  planner_.RemovePod(Uid("a"));
  const PodObject peer = Waiting(Share(500).Priority(10).Polite());
  EXPECT_FALSE(Passes(peer));
  EXPECT_THROW(planner_.Reserve(peer.pod->uid, "n1"), Error);
  EXPECT_TRUE(Passes(urgent_));

  // A bind that fails gives the reservation back.
  planner_.Reserve(urgent_.pod->uid, "n1");
  planner_.Unreserve(urgent_.pod->uid);
  EXPECT_FALSE(Passes(peer));

  const PodObject higher = Waiting(Share(500).Priority(11));
  EXPECT_TRUE(Passes(higher));
  planner_.Reserve(higher.pod->uid, "n1");
  EXPECT_FALSE(Passes(urgent_));
  EXPECT_THAT(Tasks(), ElementsAre("withdrawn", "b"));
}

TEST_F(Nominations, TwoPreemptorsNeverCountOnOneVictim) {
  Passes(urgent_);
  Passes(Waiting(Share(500).Priority(10)));
  EXPECT_THAT(Tasks(), ElementsAre("a", "b"));
}

TEST_F(Nominations, TheRoomIsReleasedWhenThePreemptorGoesOrAtTheDeadline) {
  const PodObject low = Waiting(Share(500));
  Passes(urgent_);
  planner_.RemovePod(Uid("a"));
  planner_.Tick(now_ += 1s, 0);
  planner_.Tick(now_ += 29s, 0);
  EXPECT_FALSE(Passes(low));
  planner_.Tick(now_ += 1s, 0);
  EXPECT_TRUE(Passes(low));
  planner_.Reserve(low.pod->uid, "n1");

  Passes(urgent_);
  EXPECT_THAT(Tasks(), ElementsAre("a", "withdrawn", low.pod->name));
  planner_.RemovePod(low.pod->uid);
  planner_.RemovePod(urgent_.pod->uid);
  EXPECT_TRUE(Passes(Waiting(Share(500))));
}

TEST_F(Nominations, AfterARefusalAnotherSetIsTried) {
  Passes(urgent_);
  planner_.FailNomination(urgent_.pod->uid, Uid("a"), now_);
  EXPECT_EQ(planner_.Tick(now_, 5).size(), 1);
  Passes(urgent_);
  EXPECT_THAT(Tasks(), ElementsAre("a", "withdrawn", "b"));
}

TEST_F(Nominations, NeitherAHoldNorAPodThatIsLeavingCausesAnEviction) {
  planner_.RemovePod(Uid("d"));
  ASSERT_TRUE(Passes(Waiting(Share(500))));
  EXPECT_FALSE(Passes(urgent_));
  Terminate("b");
  EXPECT_FALSE(Passes(Waiting(Share(500).Priority(10)), {"n1"}));
  EXPECT_THAT(Tasks(), IsEmpty());
}

TEST_F(Nominations, TheCallThatOffersOnlyTheNominatedNodeEvictsNothing) {
  PodObject nominated = urgent_;
  nominated.nominated_node = "n2";
  EXPECT_FALSE(Passes(nominated, {"n2"}));
  EXPECT_THAT(Tasks(), IsEmpty());
  EXPECT_FALSE(Passes(nominated, {"n2"}));
  EXPECT_THAT(Tasks(), ElementsAre("c"));
}

TEST_F(Nominations, AStoredClaimIsAdoptedAtTakeoverButNeverEvicts) {
  planner_.StandDown();
  Terminate("d");
  PodObject restored = urgent_;
  restored.nomination =
      WriteNomination({urgent_.pod->uid, "n2", {"0"}, {Uid("d"), Uid("c")}, 1060});
  EXPECT_EQ(restored.nomination.find(R"({"deadline":1060,"devices":["0"],"node":"n2","pod":")"), 0);
  planner_.ObservePod(restored);
  planner_.TakeCharge(0);
  planner_.Tick(now_, 0);
  planner_.RemovePod(Uid("d"));
  EXPECT_FALSE(Passes(Waiting(Share(500))));
  EXPECT_TRUE(Passes(restored));
  EXPECT_THAT(Tasks(), IsEmpty());
}

TEST_F(Nominations, TheSchedulersVictimsAreKeptAndAddedToAndItsChoiceIsProtected) {
  const PodObject whole = Waiting(WholeGpus(1).Priority(10));
  PodBuilder daemon = NoGpu().Named("daemon");
  daemon->belongs_to_node = true;
  planner_.ObservePod({.pod = daemon, .node = "n2"});
  planner_.SetNode(NodeWith(0).Named("cpu").node());
  const auto answer = planner_.Preempt(
      whole, {{"n1", {}}, {"n2", {daemon->uid}}, {"cpu", {}}, {"gone", {"x"}}}, now_);
  ASSERT_EQ(answer.size(), 1);
  EXPECT_THAT(answer[0].second, UnorderedElementsAre(Uid("a"), Uid("b")));

  // The first victim goes before the nomination shows.
  planner_.RemovePod(Uid("a"));
  EXPECT_FALSE(Passes(Waiting(Share(500))));
  EXPECT_FALSE(Passes(whole, {"n2"}));
  EXPECT_THAT(planner_.Preempt(whole, {{"n2", {Uid("c")}}}, now_), IsEmpty());
  EXPECT_THAT(Tasks(), UnorderedElementsAre("a", "b"));
}

TEST_F(Nominations, AnAnswerToTheSchedulerKeepsNoRoomThatAnotherHasClaimedSince) {
  const PodObject whole = Waiting(WholeGpus(1).Priority(10));
  ASSERT_EQ(planner_.Preempt(whole, {{"n1", {}}}, now_).size(), 1);
  EXPECT_FALSE(Passes(urgent_));
  EXPECT_THAT(Tasks(), ElementsAre("a"));
  Terminate("b");
  EXPECT_FALSE(planner_.HasNomination(whole.pod->uid, "n1"));
  EXPECT_TRUE(Passes(urgent_) || planner_.HasNomination(urgent_.pod->uid, "n1"));
}

TEST_F(Nominations, APodWithABadRequestHarmsNoOneAndOneWithoutGpusIsTheSchedulersBusiness) {
  PodBuilder bad = NoGpu().Priority(10);
  const std::vector<VictimList> offered = {{"n1", {Uid("a")}}};
  EXPECT_EQ(planner_.Preempt(Waiting(bad), offered, now_), offered);
  bad->request_error = "typo";
  EXPECT_THAT(planner_.Preempt(Waiting(bad), offered, now_), IsEmpty());
}

TEST_F(Nominations, ThePolicyHearsOfARetriedPodOnce) {
  planner_.TakeWorkloadChanges();
  const PodObject plain = Waiting(NoGpu());
  for (int i = 0; i < 3; ++i) {
    Passes(urgent_);
    Passes(plain);
  }
  planner_.RemovePod(Uid("a"));
  const Planner::WorkloadChanges changes = planner_.TakeWorkloadChanges();
  EXPECT_THAT(changes.arrivals, ElementsAre(urgent_.pod, plain.pod));
  EXPECT_EQ(changes.departures, 1);
  EXPECT_EQ(planner_.RecallWorkload().arrivals.size(), 4);
}

TEST_F(Nominations, APreemptorIsWokenSoonAfterTheBudgetThatBlockedItGoes) {
  for (const bool by_relist : {false, true}) {
    planner_.SetBudget({.ns = "default", .name = "all", .selector = std::vector<Requirement>()},
                       now_);
    EXPECT_FALSE(Passes(urgent_));
    now_ += 600s;
    EXPECT_FALSE(Passes(urgent_));  // By now it is tried only every five minutes.
    EXPECT_THAT(Tasks(), IsEmpty());
    EXPECT_THAT(planner_.Tick(now_ += 20s, 9), IsEmpty());
    by_relist ? planner_.ReplaceBudgets({}, now_) : planner_.RemoveBudget("default", "all", now_);
    EXPECT_THAT(planner_.Tick(now_ += 10s, 9), ElementsAre(urgent_.pod));
  }
}

TEST_F(Nominations, ThePolicyHearsThatAGpuNodeHasGone) {
  planner_.SetNode(NodeWith(0).Named("cpu").node());
  planner_.TakeWorkloadChanges();
  planner_.RemoveNode("cpu");
  EXPECT_FALSE(planner_.TakeWorkloadChanges().nodes_changed);
  planner_.RemoveNode("n1");
  EXPECT_TRUE(planner_.TakeWorkloadChanges().nodes_changed);
}

}  // namespace
}  // namespace slicepack
