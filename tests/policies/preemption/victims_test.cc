#include "policies/preemption/victims.h"

#include <gmock/gmock.h>

#include "policies/fit/fit.h"
#include "policies/scoring/baselines/baselines.h"
#include "policies/scoring/placer.h"
#include "tests/support/builders.h"
#include "tests/support/seeded.h"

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

// The names of the victims, or "none". Of a builder's pods, the last is the youngest.
std::vector<std::string> VictimsOn(const NodeBuilder& node, const PodBuilder& pod,
                                   const VictimRules& rules = {}) {
  Ledger ledger;
  ledger.SetNode(node.node());
  int64_t started_s = 0;
  for (Booking booking : node.bookings()) {
    booking.started_s = ++started_s;
    ledger.Book(booking);
  }
  const auto found = FindVictims(ledger.Nodes(), pod.Priority(100), rules);
  if (!found) return {"none"};
  std::vector<std::string> names;
  for (const Booking* victim : found->victims) names.push_back(victim->pod->name);
  return names;
}

TEST(Victims, RoomOnTwoCardsDoesNotAddUp) {
  const NodeBuilder node = NodeWith(2, "T4", 16384)
                               .Using(0, Memory(12288).Priority(100))
                               .Using(0, Memory(4096))
                               .Using(1, Memory(12288).Priority(100))
                               .Using(1, Memory(4096));
  EXPECT_THAT(VictimsOn(node, Memory(8192)), ElementsAre("none"));
}

TEST(Victims, TheLowestPriorityThenTheFewestThenTheYoungest) {
  const NodeBuilder two_small =
      NodeWith(3).Using(0, Share(500).Named("a")).Using(0, Share(500).Named("b"));
  const NodeBuilder blocked = two_small.Using(2, Share(1000).Priority(100));
  EXPECT_THAT(VictimsOn(blocked.Using(1, Share(1000).Priority(1)), WholeGpus(1)),
              UnorderedElementsAre("a", "b"));
  EXPECT_THAT(VictimsOn(blocked.Using(1, Share(1000).Named("c")), WholeGpus(1)), ElementsAre("c"));
  EXPECT_THAT(VictimsOn(blocked.Using(1, Share(1000).Priority(1)), Share(500)), ElementsAre("b"));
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
  // Each card has 40 free, and pods of 30 and of 10: 460 more takes 16 of the larger.
  EXPECT_EQ(VictimsOn(node, Share(500).Count(8)).size(), 8 * 16);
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

PodBuilder RandomAsk(Seeded& random) {
  PodBuilder pod =
      random.OneIn(5) ? Units(random.Between(1, 2)) : Share(100 * random.Between(1, 7));
  if (pod->gpu.is_pinned() && random.OneIn(3)) pod = pod.Memory(1500 * random.Between(1, 7));
  if (pod->gpu.is_pinned() && random.OneIn(4)) pod = pod.Count(2);
  if (random.OneIn(6)) pod = pod.Separate("group");
  if (random.OneIn(10)) pod = NoGpu();
  return pod.Cores(random.Between(0, 4));
}

bool FitsBoth(const Node& node, const Usage& usage, const Pod& pod) {
  return CheckGpuFit(node, usage, pod).fits() && CheckHostFit(node, usage, pod).fits();
}

void FillRandomNode(const std::string& name, Seeded& random, Ledger& ledger) {
  NodeBuilder builder = NodeWith(random.Between(1, 4)).Named(name).Cores(random.Between(8, 30));
  if (random.OneIn(2)) builder = builder.Shared(random.Between(2, 4));
  if (random.OneIn(4)) {
    builder->reserve = {200, 1};
    builder->reserve_device = 0;
  }
  const NodeState& state = builder.AddTo(ledger);
  for (int i = 0; i < 25 && state.bookings.size() < 8; ++i) {
    PodBuilder pod = RandomAsk(random).Priority(random.Between(0, 4));
    pod->belongs_to_node = random.OneIn(12);
    if (random.OneIn(3)) pod = pod.Labelled({{"app", random.Pick<std::string>({"x", "y"})}});
    if (!FitsBoth(state.node, state.usage, pod)) continue;
    Booking booking =
        MakeBooking(pod, state.node, Placer(BestFit(), pod).Place(state.node, state.usage).loads);
    booking.started_s = random.Between(1, 50);
    ledger.Book(booking);
  }
  if (random.OneIn(4)) {
    // Its node has since lost the inventory, or renamed the resource.
    const bool is_pinned = random.OneIn(2);
    const PodBuilder stale = is_pinned ? Share(300) : Units(1, "nvidia.com/gpu.shared");
    ledger.Book({.pod = stale.Priority(random.Between(0, 4)),
                 .node = name,
                 .grants = {{is_pinned ? "GPU-gone" : "0"}},
                 .started_s = random.Between(1, 50)});
  }
}

// The harm of evicting `victims`, if that is allowed and makes the pod fit.
std::optional<Harm> Judge(const NodeState& state, const Pod& pod, const DisruptionBudgets& budgets,
                          const std::vector<const Booking*>& victims) {
  Usage usage = state.usage;
  Harm harm;
  std::map<const DisruptionBudget*, int> spent;
  for (const Booking* victim : victims) {
    if (victim->pod->priority >= pod.priority || victim->pod->belongs_to_node) return std::nullopt;
    for (const DisruptionBudget* budget : budgets.Covering(*victim->pod)) {
      if (++spent[budget] > budget->allowed) return std::nullopt;
    }
    usage.Remove(state.node, *victim);
    harm.Add({victim->pod->priority, 1, -victim->started_s});
  }
  return FitsBoth(state.node, usage, pod) ? std::optional(harm) : std::nullopt;
}

TEST(VictimsProperty, AreAsGoodAsTheBestOfEverySubsetOnEveryNode) {
  int preemptions = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Seeded random(seed);
    Ledger ledger;
    for (int i = random.Between(1, 3); i > 0; --i)
      FillRandomNode(std::to_string(i), random, ledger);
    DisruptionBudgets budgets;
    budgets.Set(BudgetFor("x", random.Between(0, 1)));
    budgets.Set(BudgetFor("y", random.Between(1, 2)));
    const bool checks_host = seed % 2 == 0;
    PodBuilder pod = RandomAsk(random).Priority(random.Between(1, 5));
    if (!checks_host) pod = pod.Cores(0);
    if (pod->gpu.is_pinned() && random.OneIn(3)) pod = pod.Count(2);

    std::optional<Harm> best;
    for (const NodeState* state : ledger.Nodes()) {
      for (unsigned mask = 0; mask < 1U << state->bookings.size(); ++mask) {
        std::vector<const Booking*> subset;
        for (size_t i = 0; i < state->bookings.size(); ++i) {
          if ((mask >> i & 1) != 0) subset.push_back(state->bookings[i]);
        }
        const auto harm = Judge(*state, pod, budgets, subset);
        if (harm && (!best || *harm < *best)) best = harm;
        if (best == Harm()) break;
      }
    }
    if (best == Harm()) continue;  // It fits as things are.
    const auto found =
        FindVictims(ledger.Nodes(), pod, {.budgets = {&budgets}, .checks_host = checks_host});
    ASSERT_EQ(found.has_value(), best.has_value());
    if (!found) continue;
    ASSERT_EQ(Judge(*found->node, pod, budgets, found->victims), best);
    ++preemptions;
  }
  EXPECT_GT(preemptions, 400);
}

}  // namespace
}  // namespace slicepack
