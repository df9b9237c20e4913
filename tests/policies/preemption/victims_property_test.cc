// The search for victims, and its lower bounds, against a trial of every subset on every node.
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "policies/fit/fit.h"
#include "policies/preemption/least_harm.h"
#include "policies/preemption/victims.h"
#include "policies/scoring/baselines/baselines.h"
#include "policies/scoring/placer.h"
#include "tests/support/builders.h"
#include "tests/support/seeded.h"

namespace slicepack {
namespace {

using BookingSet = std::set<const Booking*>;

// A random cluster, a pod that wants room in it, and the rules of preemption written out plainly.
class PreemptionTrial {
 public:
  explicit PreemptionTrial(unsigned seed)
      : random_(seed), is_crowded_(seed % 5 == 0), latest_start_s_(seed % 3 == 0 ? 2 : 50) {
    for (int i = random_.Between(1, 3); i > 0; --i) AddNode(std::to_string(i));
    for (const auto& [app, most] : {std::pair("x", 1), {"y", 3}}) {
      budgets_.Set({.ns = "default",
                    .name = app,
                    .selector = {{{.key = "app", .values = {app}}}},
                    .allowed = random_.Between(most / 2, most)});
    }
    rules.checks_host = seed % 4 != 0;
    PodBuilder ask = Ask().Priority(random_.Between(1, 5));
    if (is_crowded_ && ask->gpu.is_pinned()) ask = ask.Share(50 * random_.Between(2, 14));
    if (ask->gpu.is_pinned() && random_.OneIn(3)) ask = ask.Count(random_.Between(2, 3));
    if (random_.OneIn(3)) ask = ask.Cores(random_.Between(4, 8));
    pod = ask;
  }

  bool IsGoing(const Booking& booking) const {
    return booking.leaves_s != 0 || doomed_.contains(booking.pod->uid);
  }
  bool IsLeaving(const Booking& booking) const {
    return booking.leaves_s == kSoonS || doomed_.contains(booking.pod->uid);
  }

  // The pods that go if this one does.
  BookingSet GoesWith(const Booking& booking) const {
    std::map<std::pair<int64_t, std::string>, const Booking*> members;
    for (const auto& [uid, other] : ledger.bookings()) {
      if (other.pod->gang.size > 0 && other.pod->gang == booking.pod->gang && !IsGoing(other))
        members[{other.started_s, other.pod->name}] = &other;
    }
    BookingSet gang;
    for (const auto& [place, member] : members) {
      if (std::ssize(gang) < booking.pod->gang.size) gang.insert(member);
    }
    return gang.contains(&booking) ? gang : BookingSet{&booking};
  }

  Usage Without(const NodeState& state, const BookingSet& victims) const {
    Usage usage = state.usage;
    for (const Booking* booking : state.bookings) {
      if (victims.contains(booking) || IsLeaving(*booking)) usage.Remove(state.node, *booking);
    }
    return usage;
  }

  // The harm of evicting `victims`, if that is allowed and makes the pod fit.
  std::optional<Harm> Judge(const NodeState& state, const BookingSet& victims,
                            bool heeds_budgets = true) const {
    Harm harm;
    std::map<const DisruptionBudget*, int> spent;
    for (const Booking* victim : victims) {
      const PodCore& other = *victim->pod;
      if (other.priority >= pod.priority || other.belongs_to_node || IsGoing(*victim) ||
          spared_.contains(other.uid)) {
        return std::nullopt;
      }
      for (const DisruptionBudget* budget : budgets_.Covering(other)) {
        if (++spent[budget] > budget->allowed && heeds_budgets) return std::nullopt;
      }
      harm.Add({other.priority, MilliHeld(ledger.FindNode(victim->node)->node, *victim),
                -victim->started_s, 1});
    }
    const Usage usage = Without(state, victims);
    const bool fits = CheckGpuFit(state.node, usage, pod).fits() &&
                      (!rules.checks_host || HasHostRoom(state.node, usage, pod));
    return fits ? std::optional(harm) : std::nullopt;
  }

  std::optional<Harm> BestOn(const NodeState& state, const BookingSet& given = {},
                             bool heeds_budgets = true) const {
    if (const std::optional<Harm> harm = Judge(state, given, heeds_budgets)) return harm;
    std::vector<BookingSet> subsets = {given};
    BookingSet seen = given;
    for (const Booking* booking : state.bookings) {
      if (booking->pod->priority >= pod.priority || IsGoing(*booking) || seen.contains(booking))
        continue;
      const BookingSet unit = GoesWith(*booking);
      seen.insert(unit.begin(), unit.end());
      for (size_t i = subsets.size(); i-- > 0;) {
        BookingSet larger = subsets[i];
        larger.insert(unit.begin(), unit.end());
        subsets.push_back(std::move(larger));
      }
    }
    std::optional<Harm> best;
    for (const BookingSet& subset : subsets) {
      const std::optional<Harm> harm = Judge(state, subset, heeds_budgets);
      if (harm && (!best || *harm < *best)) best = harm;
    }
    return best;
  }

  void Check(const std::optional<Preemption>& found, const std::optional<Harm>& best) const {
    ASSERT_EQ(found.has_value(), best.has_value());
    if (!found) return;
    const BookingSet victims(found->victims.begin(), found->victims.end());
    ASSERT_EQ(victims.size(), found->victims.size());
    for (const Booking* victim : victims)
      ASSERT_TRUE(std::ranges::includes(victims, GoesWith(*victim)));
    ASSERT_EQ(Judge(*found->node, victims), best);
    ASSERT_EQ(found->harm, best);
    ASSERT_EQ(found->after, Without(*found->node, victims));
  }

  bool MayDisplaceAnyone() const {
    return std::ranges::any_of(ledger.bookings(), [&](const auto& entry) {
      return entry.second.pod->priority < pod.priority && !entry.second.pod->belongs_to_node;
    });
  }

  Ledger ledger;
  Pod pod;
  VictimRules rules{
      .budgets = {&budgets_}, .doomed = &doomed_, .spared = &spared_, .ledger = &ledger};

 private:
  static constexpr int64_t kSoonS = 30;
  static constexpr int64_t kTooLateS = 900;

  PodBuilder Ask() {
    const Milli share = is_crowded_ ? 50 * random_.Between(1, 4) : 100 * random_.Between(1, 7);
    PodBuilder ask = random_.OneIn(5) ? Units(random_.Between(1, 2)) : Share(share);
    if (ask->gpu.is_pinned() && random_.OneIn(3)) ask = ask.Memory(15 * random_.Between(50, share));
    if (ask->gpu.is_pinned() && random_.OneIn(4)) ask = ask.Count(2);
    if (random_.OneIn(6)) ask = ask.Separate("group");
    if (random_.OneIn(8)) ask = NoGpu();
    ask->resources.memory_bytes = int64_t{random_.Between(0, 5)} * 12 << 30;
    return ask.Cores(random_.Between(0, 4));
  }

  void AddNode(const std::string& name) {
    NodeBuilder builder =
        NodeWith(random_.Between(1, is_crowded_ ? 2 : 4)).Named(name).Cores(random_.Between(8, 24));
    if (!is_crowded_ && random_.OneIn(2)) builder = builder.Shared(random_.Between(2, 4));
    if (random_.OneIn(4)) {
      builder->reserve = {200, 1};
      builder->reserve_device = 0;
    }
    const NodeState& state = builder.AddTo(ledger);
    for (int i = 0; i < 25 && state.bookings.size() < 8; ++i) AddTenant(state);
    if (random_.OneIn(6)) {
      // Its node has since lost the inventory, or renamed the resource.
      const bool is_pinned = random_.OneIn(2);
      const PodBuilder stale = is_pinned ? Share(300) : Units(1, "nvidia.com/gpu.shared");
      ledger.Book({.pod = stale.Priority(random_.Between(0, 4)),
                   .node = name,
                   .grants = {{is_pinned ? "GPU-gone" : "0"}},
                   .started_s = random_.Between(1, latest_start_s_)});
    }
  }

  void AddTenant(const NodeState& state) {
    PodBuilder tenant = Ask().Priority(random_.Between(0, is_crowded_ ? 0 : 3));
    tenant->belongs_to_node = random_.OneIn(20);
    if (random_.OneIn(3))
      tenant = tenant.Labelled({{"app", random_.Pick<std::string>({"x", "y"})}});
    if (random_.OneIn(3)) {
      tenant->gang = random_.Pick<Gang>({{"pair", 2}, {"trio", 3}});
      if (!random_.OneIn(6)) tenant = tenant.Priority(0);
    }
    if (!CheckGpuFit(state, tenant).fits() || !HasHostRoom(state.node, state.usage, Pod(tenant)))
      return;
    Booking booking = MakeBooking(tenant, state.node,
                                  Placer(BestFit(), tenant).Place(state.node, state.usage).loads);
    booking.started_s = random_.Between(1, latest_start_s_);
    if (random_.OneIn(20)) booking.leaves_s = random_.OneIn(3) ? kTooLateS : kSoonS;
    if (random_.OneIn(30)) doomed_.insert(tenant->uid);
    if (random_.OneIn(30)) spared_.insert(tenant->uid);
    ledger.Book(booking);
  }

  Seeded random_;
  bool is_crowded_;  // With many small pods of one priority on each GPU.
  int latest_start_s_;
  DisruptionBudgets budgets_;
  StringSet doomed_;
  StringSet spared_;
};

void CountCases(const PreemptionTrial& trial, const Preemption& found,
                std::map<std::string, int>& cases) {
  const NodeState& state = *found.node;
  const auto count = [&](const char* name, bool holds) { cases[name] += holds ? 1 : 0; };
  const auto has_victim = [&](const auto& test) {
    return std::ranges::any_of(found.victims, test);
  };
  const bool evicts = !found.victims.empty();
  count("several victims", found.victims.size() > 2);
  count("only waits", !evicts && !found.leaving.empty());
  count("waits and evicts", evicts && !found.leaving.empty());
  count("plugin pod", evicts && trial.pod.gpu.is_plugin());
  count("several GPUs", evicts && trial.pod.gpu.is_pinned() && trial.pod.gpu.count > 1);
  count("host is short", evicts && trial.rules.checks_host &&
                             !HasHostRoom(state.node, trial.Without(state, {}), trial.pod));
  count("budget matters", trial.BestOn(state, {}, /*heeds_budgets=*/false) != found.harm);
  count("gang across nodes",
        has_victim([&](const Booking* one) { return one->node != state.node.name; }));
  count("member past the size", has_victim([&](const Booking* one) {
          return one->pod->gang.size > 0 && trial.GoesWith(*one).size() == 1;
        }));
}

TEST(VictimsProperty, AreAsGoodAsTheBestOfEverySubsetOnEveryNode) {
  std::map<std::string, int> cases;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const PreemptionTrial trial(seed);
    VictimRoll roll(trial.pod, trial.rules);
    HarmBounds bounds(roll);
    std::optional<Harm> best;
    for (const NodeState* state : trial.ledger.Nodes()) {
      const std::optional<Harm> here = trial.BestOn(*state);
      const std::optional<Preemption> found = FindVictims(*state, trial.pod, trial.rules);
      ASSERT_NO_FATAL_FAILURE(trial.Check(found, here));
      if (!here) continue;
      CountCases(trial, *found, cases);
      if (!best || *here < *best) best = here;
      ASSERT_THAT(bounds.Close(*state, here->top_priority), testing::Optional(testing::Le(*here)));
      const auto is_going = [&](const Booking* one) { return trial.IsGoing(*one); };
      if (std::ranges::any_of(state->bookings, is_going)) continue;
      ASSERT_THAT(bounds.Quick(*state), testing::Optional(testing::Le(*here)));
    }
    if (!trial.MayDisplaceAnyone()) best.reset();
    ASSERT_NO_FATAL_FAILURE(
        trial.Check(FindVictims(trial.ledger.Nodes(), trial.pod, trial.rules), best));
  }
  ASSERT_FALSE(cases.empty());
  for (const auto& [name, count] : cases) EXPECT_GE(count, 40) << name;
}

TEST(VictimsProperty, WhatIsAddedToGivenVictimsIsAsGoodAsTheBestOfEverySubset) {
  int enlarged = 0;
  int refused = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const PreemptionTrial trial(seed);
    const NodeState& state = *trial.ledger.Nodes()[0];
    if (state.bookings.empty()) continue;
    const std::vector<const Booking*> given = {state.bookings[seed % state.bookings.size()]};
    if (trial.IsGoing(*given[0])) continue;
    const BookingSet with_gang = trial.GoesWith(*given[0]);
    const std::optional<Preemption> found = FindVictims(state, trial.pod, trial.rules, given);
    ASSERT_NO_FATAL_FAILURE(trial.Check(found, trial.BestOn(state, with_gang)));
    if (found && found->victims.size() > with_gang.size()) ++enlarged;
    if (!found && trial.BestOn(state)) ++refused;
  }
  EXPECT_GE(enlarged, 100);
  EXPECT_GE(refused, 100);
}

}  // namespace
}  // namespace slicepack
