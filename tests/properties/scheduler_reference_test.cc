// Random adds, binds, deletes and node changes, against a reference that keeps only a list of pods
// and counts everything again for each question.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "extender/scheduler/scheduler.h"
#include "model/util/error.h"
#include "policies/scoring/baselines/baselines.h"
#include "tests/support/builders.h"
#include "tests/support/seeded.h"

namespace slicepack {
namespace {

class Reference {
 public:
  struct Machine {
    int gpus;
    int replicas;
    Mib memory;
    int max_clients() const { return replicas > 1 ? replicas : 48; }
  };
  struct Placed {
    PodBuilder pod;
    std::string node;
    std::vector<Grant> grants;
  };

  std::map<std::string, Machine> nodes;
  std::map<std::string, Placed> pods;

  static Load Ask(const Machine& machine, const GpuRequest& request) {
    const int units = request.is_plugin() ? request.plugin[0].units : 1;
    Load ask{request.share, units, request.memory_mib};
    if (!request.states_amount()) ask.milli = 1000 * units / machine.replicas;
    if (ask.milli == 0)
      ask.milli = std::max(1, static_cast<int>(1000 * ask.memory_mib / machine.memory));
    if (ask.memory_mib == 0) ask.memory_mib = machine.memory * ask.milli / 1000;
    return ask;
  }

  int Units(const std::string& node) const {
    int units = 0;
    for (const auto& [uid, placed] : pods) {
      if (placed.node == node && placed.pod->gpu.is_plugin())
        units += placed.pod->gpu.plugin[0].units;
    }
    return units;
  }

  // Whether this card can take the pod, leaving aside the rules of the pool.
  bool HasRoom(const std::string& node, int gpu, const GpuRequest& request) const {
    const Machine& machine = nodes.at(node);
    Load sum = Ask(machine, request);
    for (const auto& [uid, placed] : pods) {
      const std::optional<Load> load = LoadOn(placed, node, gpu);
      if (!load) continue;
      if (!request.separate.empty() && placed.pod->gpu.separate == request.separate) return false;
      sum.Add(*load);
    }
    return sum.milli <= 1000 && sum.memory_mib <= machine.memory &&
           sum.clients <= machine.max_clients();
  }

  bool Fits(const std::string& node, const GpuRequest& request) const {
    if (!nodes.contains(node)) return false;
    const Machine& machine = nodes.at(node);
    if (request.is_plugin()) {
      if (Units(node) + request.plugin[0].units > machine.gpus * machine.replicas) return false;
      return machine.gpus == 1 ? HasRoom(node, 0, request)
                               : !request.states_amount() && !HasPinned(node);
    }
    if (machine.gpus > 1 && Units(node) > 0) return false;
    int with_room = 0;
    for (int gpu = 0; gpu < machine.gpus; ++gpu) with_room += HasRoom(node, gpu, request) ? 1 : 0;
    return with_room >= request.count;
  }

 private:
  std::optional<Load> LoadOn(const Placed& placed, const std::string& node, int gpu) const {
    if (placed.node != node) return std::nullopt;
    const GpuRequest& request = placed.pod->gpu;
    Load load = Ask(nodes.at(node), request);
    for (const Grant& grant : placed.grants) {
      if (grant.device == std::to_string(gpu))
        return Load{grant.milli, load.clients, grant.memory_mib};
    }
    return request.is_plugin() ? std::optional(load) : std::nullopt;
  }

  bool HasPinned(const std::string& node) const {
    for (const auto& [uid, placed] : pods) {
      for (int gpu = 0; gpu < nodes.at(node).gpus; ++gpu) {
        if (placed.pod->gpu.is_pinned() && LoadOn(placed, node, gpu)) return true;
      }
    }
    return false;
  }
};

class Trial {
 public:
  explicit Trial(unsigned seed) : random_(seed) {}

  void Step() {
    const int action = random_.Between(0, 19);
    if (action < 2) {
      ChangeNode();
    } else if (action < 15) {
      Schedule();
    } else if (action < 19) {
      EndPod();
    } else {
      Relist();
    }
  }

  // The ledger that was kept up step by step equals one built from nothing.
  void ExpectRebuildIsEqual() const {
    Ledger rebuilt;
    for (const auto& [uid, placed] : reference_.pods) rebuilt.Book(Observed(placed).ToBooking());
    for (const NodeState* state : scheduler_.cache().ledger().Nodes()) {
      rebuilt.SetNode(state->node);
      EXPECT_TRUE(rebuilt.FindNode(state->node.name)->usage == state->FirmUsage());
    }
    EXPECT_EQ(scheduler_.cache().ledger().Nodes().size(), reference_.nodes.size());
  }

  int bound() const { return bound_; }
  int refused() const { return refused_; }

 private:
  static PodObject Observed(const Reference::Placed& placed) {
    return {.pod = placed.pod, .revision = 2, .node = placed.node, .grants = placed.grants};
  }

  std::string AnyNode() { return "n" + std::to_string(random_.Between(1, 3)); }

  PodBuilder AnyPod() {
    const auto share = random_.Pick<Milli>({50, 250, 333, 500, 1000});
    const auto memory = random_.Pick<Mib>({1024, 4096, 9000});
    return random_.Pick<PodBuilder>({Share(share), Memory(memory), Share(share).Memory(memory),
                                     Share(share).Count(2), Share(50).Separate("group"), Units(1),
                                     Units(2), Units(1).Share(share)});
  }

  void ChangeNode() {
    const std::string name = AnyNode();
    if (random_.OneIn(6)) {
      reference_.nodes.erase(name);
      return scheduler_.cache().RemoveNode(name);
    }
    const Reference::Machine machine{random_.Between(1, 3), random_.Pick<int>({1, 4}),
                                     random_.Pick<Mib>({8192, kT4Mib})};
    reference_.nodes[name] = machine;
    const NodeBuilder node = NodeWith(machine.gpus, "T4", machine.memory).Named(name);
    scheduler_.cache().SetNode(
        (machine.replicas > 1 ? node.Shared(machine.replicas) : node).node());
  }

  void Schedule() {
    const PodBuilder pod = AnyPod();
    const std::string node = AnyNode();
    const std::vector<std::string_view> offered = {node};
    const bool fits = reference_.Fits(node, pod->gpu);
    if (random_.OneIn(2)) {
      scheduler_.Tick(now_ += Scheduler::kHoldTime, 0);
      ASSERT_EQ(scheduler_.Filter({pod, 1}, offered, now_).by_node[0] == Verdicts::kFits, fits);
    } else {
      // Another pod's hold must not change what a bind may do.
      scheduler_.Prioritize({AnyPod(), 1}, offered, now_);
      scheduler_.cache().ObservePod({pod, 1});
    }
    if (!fits) {
      ++refused_;
      EXPECT_THROW(scheduler_.Reserve(pod->uid, node), Error);
      return;
    }
    const Reference::Placed placed{
        pod, node, scheduler_.Reserve(pod->uid, node).grants.value_or(std::vector<Grant>())};
    ExpectSoundGrants(placed);
    if (random_.OneIn(8)) return scheduler_.Unreserve(pod->uid);
    ++bound_;
    reference_.pods.emplace(pod->uid, placed);
    if (random_.OneIn(2)) scheduler_.cache().ObservePod(Observed(placed));
  }

  void ExpectSoundGrants(const Reference::Placed& placed) const {
    const Load ask = Reference::Ask(reference_.nodes.at(placed.node), placed.pod->gpu);
    std::set<std::string> devices;
    for (const Grant& grant : placed.grants) {
      EXPECT_TRUE(reference_.HasRoom(placed.node, std::stoi(grant.device), placed.pod->gpu));
      EXPECT_EQ(grant, (Grant{grant.device, ask.milli, ask.memory_mib}));
      devices.insert(grant.device);
    }
    if (placed.pod->gpu.is_pinned()) {
      EXPECT_EQ(devices.size(), placed.pod->gpu.count);
    }
  }

  std::string DropAnyPod() {
    const int last = static_cast<int>(reference_.pods.size()) - 1;
    if (last < 0) return "none";
    return reference_.pods.extract(std::next(reference_.pods.begin(), random_.Between(0, last)))
        .key();
  }

  void EndPod() { scheduler_.cache().RemovePod(DropAnyPod()); }

  // With a deletion that the watch missed.
  void Relist() {
    DropAnyPod();
    scheduler_.cache().BeginPodList();
    for (const auto& [uid, placed] : reference_.pods)
      scheduler_.cache().ObservePod(Observed(placed));
    scheduler_.cache().EndPodList(2);
  }

  Seeded random_;
  Reference reference_;
  Scheduler scheduler_{std::make_shared<BestFit>()};
  Time now_;
  int bound_ = 0;
  int refused_ = 0;
};

TEST(SchedulerProperty, AgreesWithATriviallyRightReference) {
  int bound = 0;
  int refused = 0;
  for (unsigned seed = 0; seed < 60 && !HasFailure(); ++seed) {
    Trial trial(seed);
    for (int step = 0; step < 400 && !HasFailure(); ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      trial.Step();
      trial.ExpectRebuildIsEqual();
    }
    bound += trial.bound();
    refused += trial.refused();
  }
  EXPECT_GT(bound, 2000);
  EXPECT_GT(refused, 2000);
}

}  // namespace
}  // namespace slicepack
