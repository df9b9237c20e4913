#include "policies/preemption/victims.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <vector>

#include "policies/fit/fit.h"
#include "tests/support/builders.h"

namespace slicepack {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

DisruptionBudget BudgetFor(const std::string& app, int allowed) {
  return {.ns = "default",
          .name = app,
          .selector = {{{.key = "app", .values = {app}}}},
          .allowed = allowed};
}

// The names of the victims, or "none".
std::vector<std::string> NamesOf(const std::optional<Preemption>& found) {
  if (!found) return {"none"};
  std::vector<std::string> names;
  names.reserve(found->victims.size());
  for (const Booking* victim : found->victims) names.push_back(victim->pod->name);
  return names;
}

// Of a builder's pods, the last is the youngest.
std::vector<std::string> VictimsOn(const NodeBuilder& node, const PodBuilder& pod,
                                   const VictimRules& rules = {}) {
  Ledger ledger;
  ledger.SetNode(node.node());
  int64_t started_s = 0;
  for (Booking booking : node.bookings()) {
    booking.started_s = ++started_s;
    ledger.Book(booking);
  }
  return NamesOf(FindVictims(ledger.Nodes(), pod.Priority(100), rules));
}

TEST(Victims, RoomOnTwoCardsDoesNotAddUp) {
  const NodeBuilder node = NodeWith(2, "T4", 16384)
                               .Using(0, Memory(12288).Priority(100))
                               .Using(0, Memory(4096))
                               .Using(1, Memory(12288).Priority(100))
                               .Using(1, Memory(4096));
  EXPECT_THAT(VictimsOn(node, Memory(8192)), ElementsAre("none"));
}

TEST(Victims, TheLowestPriorityThenTheFewestGpusThenTheYoungest) {
  const NodeBuilder two_small =
      NodeWith(3).Using(0, Share(500).Named("a")).Using(0, Share(500).Named("b"));
  const NodeBuilder blocked = two_small.Using(2, Share(1000).Priority(100));
  EXPECT_THAT(VictimsOn(blocked.Using(1, Share(1000).Priority(1)), WholeGpus(1)),
              UnorderedElementsAre("a", "b"));
  EXPECT_THAT(VictimsOn(blocked.Using(1, Share(1000).Named("c")), WholeGpus(1)), ElementsAre("c"));
  EXPECT_THAT(VictimsOn(blocked.Using(1, Share(1000).Priority(1)), Share(500)), ElementsAre("b"));
}

TEST(Victims, TheGpusLostComeBeforeAgeAndAgeBeforeTheNumberOfPods) {
  const NodeBuilder node = NodeWith(1)
                               .Using(0, Share(200).Named("old"))
                               .Using(0, Share(100).Named("a"))
                               .Using(0, Share(100).Named("b"))
                               .Using(0, Share(600).Named("large"));
  EXPECT_THAT(VictimsOn(node, Share(200)), UnorderedElementsAre("a", "b"));

  Ledger same_age;
  const NodeState& state = node.AddTo(same_age);
  EXPECT_THAT(NamesOf(FindVictims(state, Share(200).Priority(1), {})), ElementsAre("old"));
  EXPECT_THAT(NamesOf(FindVictims(state, Share(300).Priority(1), {})), testing::SizeIs(2));
  EXPECT_THAT(NamesOf(FindFewestVictims(state, Share(300).Priority(1), {})), ElementsAre("large"));
}

// The trainers are younger, and on more nodes than the search looks at closely.
TEST(Victims, ASmallPodEvictsAPodOfOneGpuAndNotATrainerOfEight) {
  for (const bool is_pinned : {true, false}) {
    Ledger ledger;
    const auto run = [&](const std::string& node, int first, int gpus, int64_t started_s) {
      Booking booking{
          .pod = is_pinned ? WholeGpus(gpus) : Units(gpus), .node = node, .started_s = started_s};
      for (int i = 0; is_pinned && i < gpus; ++i)
        booking.grants.push_back({std::to_string(first + i)});
      ledger.Book(booking);
    };
    for (int i = 0; i < 150; ++i)
      run(NodeWith(8).Named("a" + std::to_string(i)).AddTo(ledger).node.name, 0, 8, 100);
    for (const char* name : {"z1", "z2"}) {
      NodeWith(8).Named(name).AddTo(ledger);
      for (int gpu = 0; gpu < 8; ++gpu) run(name, gpu, 1, 1 + gpu);
    }
    const PodBuilder pod = is_pinned ? Share(50) : Units(1);
    const auto found = FindVictims(ledger.Nodes(), pod.Priority(1), {.checks_host = true});
    ASSERT_TRUE(found);
    EXPECT_EQ(found->node->node.name, "z1");
    EXPECT_EQ(found->harm, (Harm{.top_priority = 0, .milli = 1000, .age = -8, .victims = 1}));
  }
}

TEST(Victims, CpuIsTakenFromPodsWithoutGpusFirst) {
  const NodeBuilder node = NodeWith(2)
                               .Cores(8)
                               .Running(NoGpu().Cores(2).Named("a"))
                               .Running(NoGpu().Cores(2).Named("b"))
                               .Using(0, Share(100).Cores(4));
  EXPECT_THAT(VictimsOn(node, Share(500).Cores(4), {.checks_host = true}),
              UnorderedElementsAre("a", "b"));
}

TEST(Victims, APodThatIsGoingIsWaitedForOnAnyNodeButOnlyByAPodThatCouldPreempt) {
  for (const bool is_doomed : {false, true}) {
    Ledger ledger;
    NodeWith(1).Named("a").AddTo(ledger);
    const PodBuilder peer = Share(1000).Priority(10);
    ledger.Book({.pod = peer, .node = "a", .grants = {{"0"}}, .leaves_s = is_doomed ? 0 : 30});
    const StringSet doomed = is_doomed ? StringSet{peer->uid} : StringSet();
    const PodBuilder pod = Share(1000).Priority(10);
    EXPECT_FALSE(FindVictims(ledger.Nodes(), pod, {.doomed = &doomed}));

    NodeWith(1).Named("b").Using(0, 1000).AddTo(ledger);
    for (const Ledger* known : std::vector<const Ledger*>{&ledger, nullptr}) {
      const auto found = FindVictims(ledger.Nodes(), pod, {.doomed = &doomed, .ledger = known});
      ASSERT_TRUE(found);
      EXPECT_EQ(found->node->node.name, "a");
      EXPECT_THAT(found->victims, testing::IsEmpty());
      EXPECT_THAT(found->leaving, ElementsAre(ledger.FindBooking(peer->uid)));
    }
  }
}

// Two workers on the nodes a and b, of one GPU each, and a launcher without a GPU on b.
class GangVictims : public testing::Test {
 protected:
  GangVictims() {
    NodeWith(1).Named("a").Using(0, Member(Share(1000), "w0")).AddTo(ledger_);
    NodeWith(1)
        .Named("b")
        .Using(0, Member(Share(1000), "w1"))
        .Running(Member(NoGpu(), "launcher"))
        .AddTo(ledger_);
  }

  static PodBuilder Member(const PodBuilder& kind, const std::string& name) {
    PodBuilder pod = kind.Named(name).Labelled({{"app", "train"}, {"name", name}});
    pod->gang = {"train", 3};
    return pod;
  }

  const Booking& BookingOf(const std::string& name) const {
    return std::ranges::find(ledger_.bookings(), name,
                             [](const auto& entry) { return entry.second.pod->name; })
        ->second;
  }

  std::vector<std::string> Victims(const PodBuilder& pod = Share(100)) const {
    return NamesOf(FindVictims(ledger_.Nodes(), pod.Priority(5), rules_));
  }

  static auto IsTheGang() { return UnorderedElementsAre("w0", "w1", "launcher"); }

  Ledger ledger_;
  VictimRules rules_{.ledger = &ledger_};
};

TEST_F(GangVictims, AGangGoesWholeAndCountsAsAllOfItsGpus) {
  const auto found = FindVictims(ledger_.Nodes(), Share(100).Priority(5), rules_);
  ASSERT_THAT(NamesOf(found), IsTheGang());
  EXPECT_EQ(found->harm.milli, 2000);
  EXPECT_THAT(found->gangs, ElementsAre("default/train"));
  EXPECT_EQ(found->after, Usage(found->node->node));

  NodeWith(1).Named("c").Using(0, Share(1000).Named("single")).AddTo(ledger_);
  EXPECT_THAT(Victims(), ElementsAre("single"));
}

TEST_F(GangVictims, OneProtectedMemberProtectsAll) {
  const StringSet spared = {BookingOf("launcher").pod->uid};
  rules_.spared = &spared;
  EXPECT_THAT(Victims(), ElementsAre("none"));
  rules_.spared = nullptr;

  PodBuilder clingy = Share(100);
  clingy->companions = {{{.key = "name", .values = {"launcher"}}}};
  EXPECT_THAT(Victims(clingy), ElementsAre("none"));
  EXPECT_THAT(Victims(Member(Share(100), "own")), ElementsAre("none"));

  ledger_.Release(*spared.begin());
  ledger_.Book({.pod = Member(NoGpu(), "launcher").Priority(5), .node = "b"});
  EXPECT_THAT(Victims(), ElementsAre("none"));
}

TEST_F(GangVictims, TheBudgetMustAllowEveryMember) {
  DisruptionBudgets budgets;
  rules_.budgets = {&budgets};
  budgets.Set(BudgetFor("train", 2));
  EXPECT_THAT(Victims(), ElementsAre("none"));
  budgets.Set(BudgetFor("train", 3));
  EXPECT_THAT(Victims(), IsTheGang());
}

TEST_F(GangVictims, AMemberPastTheSizeGoesAloneUntilItTakesThePlaceOfOneThatIsGoing) {
  NodeWith(1).Named("c").AddTo(ledger_);
  ledger_.Book(
      {.pod = Member(Share(1000), "extra"), .node = "c", .grants = {{"0"}}, .started_s = 9});
  EXPECT_THAT(Victims(), ElementsAre("extra"));
  const StringSet doomed = {BookingOf("launcher").pod->uid};
  rules_.doomed = &doomed;
  EXPECT_THAT(Victims(), UnorderedElementsAre("w0", "w1", "extra"));
}

TEST_F(GangVictims, GivenMembersBringTheirGangOnce) {
  const std::vector<const Booking*> given = {&BookingOf("launcher"), &BookingOf("w1")};
  const auto on_b = [&](std::span<const Booking* const> chosen) {
    return NamesOf(FindVictims(*ledger_.FindNode("b"), NoGpu().Priority(5), rules_, chosen));
  };
  EXPECT_THAT(on_b(given), IsTheGang());
  EXPECT_THAT(on_b(std::span(given).first(1)), IsTheGang());
  const StringSet spared = {BookingOf("w0").pod->uid};
  rules_.spared = &spared;
  EXPECT_THAT(on_b(given), ElementsAre("none"));
}

TEST_F(GangVictims, AMemberThatACopyOfTheNodeLacksIsNotTakenFromItTwice) {
  NodeState copy = *ledger_.FindNode("b");
  copy.Remove(BookingOf("launcher"));
  const auto found = FindVictims(copy, Share(100).Priority(5), rules_);
  ASSERT_THAT(NamesOf(found), IsTheGang());
  EXPECT_EQ(found->after, Usage(copy.node));
}

TEST(Victims, NeverAProtectedPodAndNeverForAPoliteOne) {
  PodBuilder daemon = Share(1000);
  daemon->belongs_to_node = true;
  PodBuilder supreme = Share(1000).Priority(kSystemPriority + 1000);
  Ledger ledger;
  const NodeState& state =
      NodeWith(2).Using(0, daemon).Using(1, Share(1000).Priority(kSystemPriority)).AddTo(ledger);
  EXPECT_FALSE(FindVictims(state, supreme, {}));
  EXPECT_THAT(VictimsOn(NodeWith(1).Using(0, 1000), Share(500).Polite()), ElementsAre("none"));
}

TEST(Victims, ASetStaysWithinItsBudgetAsAWhole) {
  const PodBuilder web = Share(500).Labelled({{"app", "web"}});
  const NodeBuilder node = NodeWith(1).Using(0, web.Named("a")).Using(0, web.Named("b"));
  DisruptionBudgets budgets;
  budgets.Set(BudgetFor("web", 1));
  EXPECT_THAT(VictimsOn(node, Share(500), {{&budgets}}), ElementsAre("b"));
  EXPECT_THAT(VictimsOn(node, Share(1000), {{&budgets}}), ElementsAre("none"));
  EXPECT_THAT(VictimsOn(node, Share(500), {.budgets = {&budgets, {{budgets.Covering(web)[0], 1}}}}),
              ElementsAre("none"));
}

TEST(Victims, NeverAPodThatThePreemptorMustBeBeside) {
  PodBuilder clingy = Share(500);
  clingy->companions = {{{.key = "app", .values = {"cache"}}}};
  const NodeBuilder node =
      NodeWith(1).Using(0, Share(500).Named("a")).Using(0, Share(500).Labelled({{"app", "cache"}}));
  EXPECT_THAT(VictimsOn(node, clingy), ElementsAre("a"));
}

TEST(Victims, APodThatIsStoppingIsWaitedForUnlessAnotherIsFarQuickerAndOneThatIsStuckEndsIt) {
  const auto victims = [](int64_t due_in_s, int32_t others_grace_s) {
    PodBuilder other = Share(500);
    other->grace_s = others_grace_s;
    Ledger ledger;
    const NodeState& state = NodeWith(1).Using(0, other).AddTo(ledger);
    ledger.Book({.pod = Share(500),
                 .node = state.node.name,
                 .grants = {{"0"}},
                 .leaves_s = 1000 + due_in_s});
    const auto found = FindVictims(state, Share(500).Priority(1), {.now_s = 1000});
    return found ? std::ssize(found->victims) : -1;
  };
  EXPECT_EQ(victims(200, 30), 0);
  EXPECT_EQ(victims(590, 30), 1);
  EXPECT_EQ(victims(590, 600), 0);
  EXPECT_EQ(victims(-25, 30), -1);
}

TEST(Victims, FreeASlotASliceOrAWholePool) {
  EXPECT_THAT(
      VictimsOn(NodeWith(1).Shared(2).Using(0, 10).Using(0, Share(10).Named("b")), Share(10)),
      ElementsAre("b"));
  const std::string slice = "nvidia.com/mig-1g";
  EXPECT_THAT(
      VictimsOn(
          NodeWith(1).Sliced(7, "1g").Running(Units(3, slice).Named("a")).Running(Units(2, slice)),
          Units(5, slice)),
      ElementsAre("a"));
  EXPECT_THAT(
      VictimsOn(NodeWith(4).Running(Units(1).Named("a")).Running(Units(1).Named("b")), Share(100)),
      UnorderedElementsAre("a", "b"));
}

TEST(Victims, APodThatMayBeOnAnyCardMustGoWhateverItsSize) {
  Ledger ledger;
  const NodeState& state = NodeWith(2).Using(0, Share(100).Named("known")).AddTo(ledger);
  ledger.Book({.pod = Share(100).Named("anywhere"), .node = "n1", .grants = {{"GPU-5a1c"}}});
  const auto found = FindVictims(ledger.Nodes(), Share(500).Priority(1), {});
  ASSERT_TRUE(found);
  ASSERT_EQ(found->victims.size(), 1);
  EXPECT_EQ(found->victims[0]->pod->name, "anywhere");
  EXPECT_TRUE(CheckGpuFit(state.node, found->after, Share(500)).fits());
}

TEST(Victims, FortyEightTenantsAndSixteenCardsTakeNoMoreThanNeeded) {
  NodeBuilder node = NodeWith(16);
  for (int i = 0; i < 16 * 48; ++i) node = node.Using(i % 16, 10 + i / 16 % 2 * 20);
  // Each card has 40 free, and pods of 30 and of 10: the youngest that make 460 are 12 and 10.
  EXPECT_EQ(VictimsOn(node, Share(500).Count(8)).size(), 8 * 22);
  // Where all are of one age, 15 and 1 are the fewest.
  Ledger ledger;
  const auto found = FindVictims(node.AddTo(ledger), Share(500).Count(8).Priority(1), {});
  ASSERT_TRUE(found);
  EXPECT_EQ(found->harm.milli, 8 * 460);
  EXPECT_EQ(found->victims.size(), 8 * 16);
}

TEST(SystemReserve, IsKeptFromAllButSystemPodsUntilTheyUseIt) {
  NodeBuilder node = NodeWith(1).Using(0, 500);
  node->reserve = {.share = 250};
  node->reserve_device = 0;
  const auto why = [](const NodeBuilder& on, const Pod& pod) {
    return CheckGpuFit(on.node(), on.usage(), pod).reason;
  };
  const PodBuilder system = Share(250).Priority(kSystemPriority);
  EXPECT_EQ(why(node, Share(250)), Reason::kFits);
  EXPECT_EQ(why(node, Share(251)), Reason::kSystemReserve);
  EXPECT_EQ(why(node, Share(10).Memory(4000)), Reason::kSystemReserve);
  EXPECT_EQ(why(node.Using(0, 250), system), Reason::kFits);
  EXPECT_EQ(why(node.Using(0, system), Share(250)), Reason::kFits);

  NodeBuilder pool = NodeWith(2).Shared(2).Running(Units(3));
  pool->reserve = {.clients = 1};
  pool->reserve_device = 1;
  EXPECT_EQ(why(pool, Units(1)), Reason::kSystemReserve);
  EXPECT_EQ(why(pool, Units(1).Priority(kSystemPriority)), Reason::kFits);
}

}  // namespace
}  // namespace slicepack
