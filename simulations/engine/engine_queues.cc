#include <algorithm>
#include <compare>
#include <set>
#include <utility>

#include "simulations/engine/simulation.h"

namespace slicepack {

void Simulation::Enqueue(const SimPod& sim_pod) {
  std::deque<SimPod>& queue = queues_[ClassOf(sim_pod)];
  // One that has waited with its gang keeps its age.
  const auto at = [](const SimPod& one) { return one.arrival.at; };
  queue.insert(std::ranges::upper_bound(queue, sim_pod.arrival.at, {}, at), sim_pod);
  if (ledger_.IsInGang(*sim_pod.pod)) gangs_in_queues_.insert(sim_pod.pod->GangId());
  if (sim_pod.pod->gpu.wants_gpu()) NoteWaiting(sim_pod.arrival.at);
}

std::vector<Simulation::SimPod> Simulation::TakeFromQueues(
    const std::function<bool(const SimPod&)>& is_taken) {
  std::vector<SimPod> taken;
  for (auto& [pod_class, queue] : queues_) {
    std::erase_if(queue, [&](const SimPod& sim_pod) {
      if (!is_taken(sim_pod)) return false;
      Unreserve(taken.emplace_back(sim_pod).pod->uid);
      return true;
    });
  }
  std::erase_if(queues_, [](const auto& entry) { return entry.second.empty(); });
  return taken;
}

// One offer of the nodes that have changed to all who wait. A waiting pod fitted nowhere, so only
// those nodes can take it, unless its peers have eased. As in kube-scheduler, pods and gangs are
// tried by priority and then age, and none holds up those behind it.
//
// Of those that are alike, only the first is tried, and those that have room reserved.
class Simulation::Admission {
 public:
  Admission(Simulation& simulation, const std::vector<const NodeState*>& changed)
      : sim_(simulation), changed_(changed) {}

  void Run() {
    OfferToEased();
    if (!changed_.empty()) {
      for (const auto& [pod_class, queue] : sim_.queues_) OfferToFirst(pod_class);
      OfferToGangsAndHolders();
    }
    while (!turns_.empty()) {
      const Turn turn = std::move(turns_.extract(turns_.begin()).value());
      if (turn.is_gang ? AdmitGang(turn.id) : AdmitPod(turn)) OfferToEased();
    }
  }

 private:
  struct Turn {
    int64_t rank = 0;
    double at = 0;
    bool is_gang = false;
    int64_t tie = 0;  // A pod's class, or the order in which gangs became complete.
    std::string id;   // Empty for the first pod of the class.

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees a 0 in a defaulted operator.
    auto operator<=>(const Turn&) const = default;
  };

  bool Fits(const Pod& pod, int pod_class) {
    if (eased_.contains(pod_class)) return sim_.dispatcher_.Best(pod, pod_class) != nullptr;
    return std::ranges::any_of(changed_, [&](const NodeState* state) {
      return sim_.dispatcher_.Check(pod, pod_class, *state).fits();
    });
  }

  void OfferToPod(const Pod& pod, int pod_class, double at, std::string id) {
    if (!sim_.MayPreempt(pod) && !Fits(pod, pod_class)) return;
    turns_.insert({-int64_t{pod.priority}, at, false, pod_class, std::move(id)});
  }

  void OfferToFirst(int pod_class) {
    const auto found = sim_.queues_.find(pod_class);
    if (found == sim_.queues_.end()) return;
    OfferToPod(*found->second.front().pod, pod_class, found->second.front().arrival.at, "");
  }

  bool MayHaveGained(const std::string& id, const WaitingGang& gang) {
    const auto is_its_own = [&](const Booking* booking) {
      return booking->is_reserved() && sim_.ledger_.IsInGang(*booking->pod) &&
             booking->pod->GangId() == id;
    };
    for (const NodeState* state : changed_) {
      if (state->reserved > 0 && std::ranges::any_of(state->bookings, is_its_own)) return true;
    }
    return std::ranges::any_of(gang.kind->pods_by_class, [&](const auto& pods) {
      return Fits(*sim_.classes_.all()[pods.first].example, pods.first);
    });
  }

  void OfferToGang(const std::string& id) {
    const WaitingGang& gang = sim_.gangs_.at(id);
    if (!may_gain_anywhere_ && !sim_.MayPreempt(*gang.members[0].pod) && !MayHaveGained(id, gang)) {
      return;
    }
    turns_.insert(
        {-int64_t{gang.members[0].pod->priority}, gang.turn.first, true, gang.turn.second, id});
  }

  void OfferToGangsAndHolders() {
    for (const auto& [kind, queue] : sim_.gang_queues_) OfferToGang(queue.begin()->second);
    for (const auto& [id, holder] : sim_.holders_) {
      const Pod& pod = *holder.pods[0];
      if (id == pod.uid) {
        OfferToPod(pod, sim_.site_.ClassOf(pod), holder.at, id);
      } else {
        OfferToGang(id);
      }
    }
  }

  void OfferToEased() {
    const std::set<int> eased = sim_.dispatcher_.TakeEasedClasses();
    for (const int pod_class : eased) {
      if (!sim_.queues_.contains(pod_class)) continue;
      eased_.insert(pod_class);
      OfferToFirst(pod_class);
    }
    if (eased.empty()) return;
    may_gain_anywhere_ = true;
    OfferToGangsAndHolders();
  }

  bool AdmitPod(const Turn& turn) {
    const auto pod_class = static_cast<int>(turn.tie);
    const auto found = sim_.queues_.find(pod_class);
    if (found == sim_.queues_.end()) return false;
    std::deque<SimPod>& queue = found->second;
    const auto waiting = std::ranges::find_if(queue, [&](const SimPod& sim_pod) {
      return turn.id.empty() || sim_pod.pod->uid == turn.id;
    });
    if (waiting == queue.end()) return false;
    const NodeState* node = nullptr;
    std::optional<Preemption> preemption;
    if (Fits(*waiting->pod, pod_class)) {
      node = sim_.dispatcher_.Best(*waiting->pod, pod_class);
    } else {
      preemption = sim_.ChooseVictims(
          *waiting, eased_.contains(pod_class) ? sim_.dispatcher_.nodes() : changed_);
      if (!preemption) return false;
      node = preemption->node;
    }
    const SimPod sim_pod = std::move(*waiting);
    queue.erase(waiting);
    if (queue.empty()) sim_.queues_.erase(found);
    if (preemption) sim_.Evict(preemption->victims, sim_pod.affected);
    sim_.Place(sim_pod, *node);
    OfferToFirst(pod_class);
    return true;
  }

  bool AdmitGang(const std::string& id) {
    const auto found = sim_.gangs_.find(id);
    if (found == sim_.gangs_.end() || !found->second.kind || sim_.gangs_to_muster_.contains(id)) {
      return false;
    }
    const GangKind kind = *found->second.kind;
    if (!sim_.StartGang(id, kind)) return false;
    const auto queue = sim_.gang_queues_.find(kind);
    if (queue != sim_.gang_queues_.end()) OfferToGang(queue->second.begin()->second);
    return true;
  }

  Simulation& sim_;
  const std::vector<const NodeState*>& changed_;
  std::set<int> eased_;
  bool may_gain_anywhere_ = false;  // Some peers have eased.
  std::set<Turn> turns_;
};

void Simulation::AdmitWaiting(const std::vector<const NodeState*>& changed) {
  if (has_queues()) Admission(*this, changed).Run();
}

}  // namespace slicepack
