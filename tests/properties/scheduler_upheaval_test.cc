// The scheduler while inventories come and go, resources are renamed, pods stop and preempt, and
// stale nominations turn up. It is judged by the hardware, of which it sees only descriptions.
#include <gtest/gtest.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "extender/scheduler/scheduler.h"
#include "formats/discovery/discovery.h"
#include "formats/kubernetes/stored_nomination.h"
#include "policies/fit/fit.h"
#include "policies/scoring/baselines/baselines.h"
#include "tests/properties/messy_cluster.h"

namespace slicepack {
namespace {

struct Tally {
  int bound = 0;
  int nominations = 0;
  int nominations_honoured = 0;
  int proposals = 0;
};

class Upheaval {
 public:
  Upheaval(unsigned seed, Tally& tally) : random_(seed), tally_(tally) {
    for (const std::string_view name : names_) {
      const Machine& machine = machines_[std::string(name)] =
          Machine::Random(std::string(name), random_);
      Describe(machine, /*may_lack_labels=*/false);
    }
  }

  void Step() {
    const int action = random_.Between(0, 19);
    if (action < 3) {
      Describe(AnyMachine(), /*may_lack_labels=*/true);
    } else if (action < 11) {
      Arrive();
    } else if (action < 13) {
      if (!waiting_.empty()) Schedule(AnyOf(waiting_));
    } else if (action < 14) {
      if (random_.OneIn(3))
        Run(ReadPodObject(RandomBoundPod(NewName(), AnyMachine(), random_)), false);
    } else if (action < 15) {
      if (!running_.empty()) Stop(AnyOf(running_).pod->uid);
    } else if (action < 18) {
      if (!running_.empty()) End(AnyOf(running_).pod->uid);
    } else {
      Wait(random_.Pick<int>({1, 10, 70}));
    }
    for (const auto& [pod, fault] : scheduler_.TakeFaults()) ADD_FAILURE() << pod << ": " << fault;
    ExpectLedgerIsTheSumOfItsBookings();
  }

  const std::string& history() const { return history_; }

 private:
  using Pods = std::map<std::string, PodObject>;

  const Machine& AnyMachine() { return machines_.at(std::string(random_.Pick(names_))); }
  PodObject AnyOf(const Pods& pods) {
    return std::next(pods.begin(), random_.Between(0, static_cast<int>(pods.size()) - 1))->second;
  }
  std::string NewName() { return "p" + std::to_string(++named_); }
  int64_t Seconds() const { return (now_ - Time()) / std::chrono::seconds(1); }
  void Wait(int seconds) { scheduler_.Tick(now_ += std::chrono::seconds(seconds), 10); }

  void Describe(const Machine& machine, bool may_lack_labels) {
    const NodeState* old = scheduler_.cache().ledger().FindNode(machine.name);
    const Json node = machine.Describe(random_, may_lack_labels);
    history_ += DumpJson(node) + "\n";
    scheduler_.cache().SetNode(
        Discover(ReadNodeObject(node), {}, old == nullptr ? 0 : old->node.counted_gpus));
  }

  void Run(const PodObject& object, bool is_ours) {
    history_ += object.pod->uid + " runs on " + object.node;
    for (const Grant& grant : object.grants) history_ += " " + grant.device;
    history_ += "\n";
    running_[object.pod->uid] = object;
    if (is_ours) ours_.insert(object.pod->uid);
    scheduler_.cache().ObservePod(object);
  }

  void Stop(const std::string& uid) {
    const auto found = running_.find(uid);
    if (found == running_.end() || found->second.leaves_s != 0) return;
    found->second.leaves_s = Seconds() + 30;
    scheduler_.cache().ObservePod(found->second);
  }

  void End(const std::string& uid) {
    scheduler_.cache().RemovePod(uid);
    ours_.erase(uid);
    running_.erase(uid);
  }

  void Arrive() {
    PodObject object = ReadPodObject(RandomPod(NewName(), random_));
    if (random_.OneIn(8)) {
      // As a replica that has since died left it.
      const Machine& machine = AnyMachine();
      object.nominated_node = machine.name;
      object.nomination = WriteNomination({.pod_uid = object.pod->uid,
                                           .node = machine.name,
                                           .devices = {machine.Uuid(0)},
                                           .deadline_s = Seconds() + 60});
    }
    if (waiting_.size() > 5) scheduler_.cache().RemovePod(waiting_.extract(waiting_.begin()).key());
    waiting_[object.pod->uid] = object;
    scheduler_.cache().ObservePod(object);
    Schedule(object);
  }

  std::vector<std::string_view> Passing(const PodObject& object) {
    const Verdicts verdicts = scheduler_.Filter(object, names_, now_);
    std::vector<std::string_view> passing;
    for (size_t i = 0; i < names_.size(); ++i) {
      if (verdicts.by_node[i] == Verdicts::kFits) passing.push_back(names_[i]);
    }
    return passing;
  }

  void Schedule(const PodObject& object) {
    if (random_.OneIn(4)) OfferVictims(object);
    const std::vector<std::string_view> passing = Passing(object);
    if (passing.empty()) return Evict(object);
    scheduler_.Prioritize(object, passing, now_);
    PodObject bound = object;
    bound.node = random_.Pick(passing);
    bound.grants =
        scheduler_.Reserve(object.pod->uid, bound.node).grants.value_or(std::vector<Grant>());
    ExpectHardwareHolds(bound);
    waiting_.erase(object.pod->uid);
    Run(bound, true);
    ++tally_.bound;
  }

  // As kube-scheduler does when it lacks CPU.
  void OfferVictims(const PodObject& object) {
    if (running_.empty()) return;
    const PodObject victim = AnyOf(running_);
    if (victim.pod->priority >= object.pod->priority) return;
    for (const auto& [node, uids] :
         scheduler_.Preempt(object, {{victim.node, {victim.pod->uid}}}, now_)) {
      ++tally_.proposals;
      for (const std::string& uid : uids) {
        EXPECT_TRUE(running_.at(uid).pod->priority < object.pod->priority);
        Stop(uid);
      }
    }
  }

  void Evict(const PodObject& preemptor) {
    std::string node;
    for (const ReservationTask& task : scheduler_.TakeReservationTasks()) {
      if (task.kind == ReservationTask::Kind::kEvict &&
          task.claims[0].first->uid == preemptor.pod->uid) {
        node = task.claims[0].second.node;
      }
      for (const auto& victim : task.victims) {
        EXPECT_LT(victim.pod->priority, task.claims[0].first->priority);
        Stop(victim.pod->uid);
      }
    }
    if (node.empty()) return;
    ++tally_.nominations;
    if (random_.OneIn(2)) return;
    // No pod was evicted in vain: once they have gone, the room is the preemptor's, or that of a
    // pod which outranks it.
    for (const auto& [uid, object] : Pods(running_)) {
      if (object.node == node && object.leaves_s != 0) End(uid);
    }
    Wait(5);
    const NodeState& state = *scheduler_.cache().ledger().FindNode(node);
    const auto outranks = [&](const Booking* other) {
      return !other->is_firm() && other->pod->priority > preemptor.pod->priority;
    };
    if (std::ranges::any_of(state.bookings, outranks)) return;
    const Fit fit = CheckGpuFit(state, *preemptor.pod);
    EXPECT_TRUE(fit.fits()) << preemptor.pod->uid << " on " << node << ": "
                            << ReasonName(fit.reason);
    ++tally_.nominations_honoured;
  }

  void ExpectHardwareHolds(const PodObject& added) const {
    const Machine& machine = machines_.at(added.node);
    // kube-scheduler offers a node that advertises nothing only if DRA has the pod's GPUs.
    if (scheduler_.cache().ledger().FindNode(added.node)->node.devices.empty()) return;
    for (const Grant& grant : added.grants) {
      ASSERT_GE(machine.CardOf(grant.device), 0) << "no such GPU: " << grant.device;
    }
    std::map<std::string, Milli> booked;
    const auto place_of = [&](const Grant& grant) {
      return machine.is_sliced ? grant.device : std::to_string(machine.CardOf(grant.device));
    };
    for (const std::string& uid : ours_) {
      const PodObject& other = running_.at(uid);
      if (other.node != added.node) continue;
      for (const Grant& grant : other.grants) booked[place_of(grant)] += grant.milli;
      // Only the kubelet knows which of several cards a plugin pod has.
      const bool are_mixed = (other.pod->gpu.is_plugin() && added.pod->gpu.is_pinned()) ||
                             (other.pod->gpu.is_pinned() && added.pod->gpu.is_plugin());
      EXPECT_FALSE(are_mixed && machine.cards > 1) << uid << " is there";
    }
    for (const Grant& grant : added.grants) {
      EXPECT_LE(booked[place_of(grant)] + grant.milli, kWholeGpu) << grant.device;
    }
  }

  void ExpectLedgerIsTheSumOfItsBookings() const {
    for (const NodeState* state : scheduler_.cache().ledger().Nodes()) {
      Usage sum(state->node);
      for (const Booking* booking : state->bookings) sum.Add(state->node, *booking);
      EXPECT_TRUE(sum == state->usage);
    }
  }

  Seeded random_;
  Tally& tally_;
  const std::vector<std::string_view> names_ = {"a", "b", "c"};
  std::map<std::string, Machine> machines_;
  Scheduler scheduler_{std::make_shared<BestFit>()};
  Time now_{std::chrono::seconds(1200)};
  Pods waiting_;
  Pods running_;
  std::set<std::string> ours_;  // The running pods that the scheduler bound.
  int named_ = 0;
  std::string history_;
};

TEST(SchedulerProperty, NeverOverbooksTheHardwareNorEvictsInVainThroughAnUpheaval) {
  Tally tally;
  for (unsigned seed = 0; seed < 150 && !HasFailure(); ++seed) {
    Upheaval upheaval(seed, tally);
    for (int step = 0; step < 200 && !HasFailure(); ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      ASSERT_NO_THROW(upheaval.Step());
    }
    ASSERT_FALSE(HasFailure()) << upheaval.history();
  }
  EXPECT_GT(tally.bound, 2000);
  EXPECT_GT(tally.nominations, 500);
  EXPECT_GT(tally.nominations_honoured, 200);
  EXPECT_GT(tally.proposals, 50);
}

}  // namespace
}  // namespace slicepack
