#include "simulations/engine.h"

#include <deque>
#include <queue>
#include <set>
#include <tuple>

#include "policies/baselines.h"
#include "policies/placer.h"
#include "policies/victims.h"
#include "simulations/budget_keeper.h"
#include "simulations/node_index.h"
#include "simulations/recorder.h"

namespace slicepack {
namespace {

std::vector<const NodeState*> InTieOrder(const Ledger& ledger, const Inputs& inputs,
                                         const Timetable& timetable) {
  std::vector<const NodeState*> nodes;
  nodes.reserve(inputs.nodes.size());
  for (const int index : timetable.node_order) {
    nodes.push_back(ledger.FindNode(inputs.nodes[index].name));
  }
  return nodes;
}

class Simulation {
 public:
  Simulation(const Inputs& inputs, const Experiment& experiment, Ledger& ledger, double capacity,
             double allocated)
      : inputs_(inputs),
        experiment_(experiment),
        ledger_(ledger),
        classes_(inputs.jobs, TakeCensus(ledger)),
        timetable_(MakeTimetable(inputs, classes_, experiment, capacity, allocated)),
        nodes_(InTieOrder(ledger, inputs, timetable_)),
        index_(nodes_, classes_),
        budgets_(inputs.budgets),
        recorder_(experiment, timetable_, capacity, allocated),
        policy_(MakePolicy(experiment.policy, experiment.seed)) {}

  Outcome Run(const Progress& progress) {
    Prepare();
    const size_t count = timetable_.arrivals.size();
    for (size_t number = 0; number < count; ++number) {
      if (progress && number % 256 == 0) {
        progress(static_cast<double>(number) / static_cast<double>(count));
      }
      DepartUntil(timetable_.arrivals[number].at);
      AdvanceTo(timetable_.arrivals[number].at);
      Arrive(number);
    }
    if (progress) progress(1);
    recorder_.outcome().stock = TakeStock(ledger_, inputs_, classes_);
    if (experiment_.keep_details) recorder_.outcome().map = ViewCluster(ledger_);
    if (experiment_.mode == Mode::kReplay) DepartUntil(kForever);
    for (const auto& [pod_class, queue] : queues_) {
      for (const Entrant& entrant : queue) GiveUp(entrant);
    }
    return recorder_.Finish();
  }

 private:
  struct Entrant {
    Arrival arrival;  // For an evicted pod, `at` is the time of its eviction.
    std::shared_ptr<const Pod> pod;
    std::optional<size_t> row;  // In the placements; none for a pod that has run from the start.
    double ends = kForever;
  };
  using Departure = std::pair<double, std::string>;  // The time, and the pod's UID.

  int ClassOf(const Entrant& entrant) const { return classes_.IndexOf(*entrant.arrival.job); }

  void Prepare() {
    std::vector<Shape> shapes;
    for (const Job& job : inputs_.jobs) {
      last_start_ = std::max(last_start_, job.started_s);
      if (job.pod->is_evictable()) lowest_priority_ = std::min(lowest_priority_, job.pod->priority);
      if (StaysPut(job, experiment_)) {
        const double lasts =
            experiment_.mode == Mode::kReplay ? job.runs_s.value_or(kForever) : kForever;
        budgets_.Note(*job.pod, 0, 1);
        Start({{.job = &job, .lasts = lasts}, job.pod});
      }
      if (job.is_fixed) continue;
      shapes.push_back(Shape::Of(*job.pod));
      // As a server that has just started would learn.
      if (!job.node.empty() && job.pod->gpu.wants_gpu()) policy_->NoteArrival(shapes.back());
    }
    policy_->Foresee(shapes);
  }

  void AdvanceTo(double time) {
    now_ = time;
    recorder_.AdvanceTo(time);
  }

  const Scorer& ScorerFor(const Pod& pod) {
    if (!scorer_ || policy_->IsStale()) {
      scorer_ = policy_->MakeScorer(TakeCensus(ledger_));
      index_.ForgetCosts();
    }
    if (experiment_.spread_cpu_pods && !pod.gpu.wants_gpu()) return spread_;
    return *scorer_;
  }

  void Arrive(size_t number) {
    const Arrival& arrival = timetable_.arrivals[number];
    Entrant entrant{arrival, arrival.job->pod};
    if (arrival.is_copy) {
      auto copy = std::make_shared<Pod>(*entrant.pod);
      copy->name += "-copy-" + std::to_string(number);
      copy->uid = "#" + std::to_string(number);
      entrant.pod = std::move(copy);
    }
    const Pod& pod = *entrant.pod;
    if (arrival.is_copy || arrival.job->node.empty() || !pod.gpu.wants_gpu()) {
      policy_->NoteArrival(Shape::Of(pod));
    }
    entrant.row = AddRow(pod);
    budgets_.Note(pod, 0, 1);
    const bool placed = Schedule(entrant);
    Resettle();
    recorder_.NoteArrival(pod, classes_.GpusOf(*arrival.job), placed);
  }

  size_t AddRow(const Pod& pod) {
    std::vector<Outcome::Row>& rows = recorder_.outcome().placements;
    if (experiment_.keep_details) rows.push_back({pod.ns == "default" ? pod.name : pod.FullName()});
    return rows.size() - 1;
  }

  // Returns whether the pod was placed.
  bool Schedule(const Entrant& entrant) {
    const Pod& pod = *entrant.pod;
    const NodeState* node = index_.Best(pod, ClassOf(entrant), ScorerFor(pod));
    if (node == nullptr) node = MakeRoom(pod, nodes_);
    if (node != nullptr) {
      Place(entrant, *node);
    } else if (experiment_.mode == Mode::kReplay) {
      queues_[ClassOf(entrant)].push_back(entrant);
    } else {
      GiveUp(entrant);
    }
    return node != nullptr;
  }

  // Victims stop at once. Returns their node, or null.
  const NodeState* MakeRoom(const Pod& pod, std::span<const NodeState* const> nodes) {
    if (!experiment_.preempts || pod.priority <= lowest_priority_) return nullptr;
    std::vector<const NodeState*> resolvable;
    std::ranges::copy_if(nodes, std::back_inserter(resolvable), [&](const NodeState* state) {
      return CheckWholeFit(state->node, state->usage, pod).is_resolvable();
    });
    const std::optional<Preemption> found =
        FindVictims(resolvable, pod, {.budgets = &budgets_.budgets(), .checks_host = true});
    if (!found) return nullptr;
    for (const Booking* victim : found->victims) {
      Entrant entrant = Stop(victim->pod->uid, *found->node);
      recorder_.NoteEvicted(entrant.arrival, *entrant.pod, entrant.row.has_value());
      if (!entrant.row) entrant.row = AddRow(*entrant.pod);
      Record(entrant, nullptr, {});
      entrant.arrival.at = now_;
      displaced_.push_back(std::move(entrant));
    }
    gainers_.push_back(found->node);
    return found->node;
  }

  // An evicted pod comes again, as its controller would see to, and runs from its beginning.
  void Resettle() {
    while (true) {
      if (!gainers_.empty()) {
        AdmitWaiting(std::exchange(gainers_, {}));
      } else if (!displaced_.empty()) {
        const Entrant entrant = std::move(displaced_.front());
        displaced_.pop_front();
        Schedule(entrant);
      } else if (budgets_.TakeEased()) {
        AdmitWaiting(nodes_);
      } else {
        return;
      }
    }
  }

  void Place(const Entrant& entrant, const NodeState& state) {
    Placer placer(ScorerFor(*entrant.pod), *entrant.pod);
    const std::vector<Claim>& claims = placer.Place(state.node, state.usage).claims;
    Booking booking = MakeBooking(entrant.pod, state.node, claims);
    booking.started_s = ++last_start_;
    Change(state, [&] { ledger_.Book(std::move(booking)); });
    Start(entrant);
    recorder_.NotePlaced(entrant.arrival, *entrant.pod);
    Record(entrant, &state.node, claims);
  }

  void Record(const Entrant& entrant, const Node* node, const std::vector<Claim>& claims) {
    if (!experiment_.keep_details) return;
    Outcome::Row& row = recorder_.outcome().placements[*entrant.row];
    row.node = node == nullptr ? "" : node->name;
    row.gpus.clear();
    for (const Claim& claim : claims) row.gpus.push_back(node->devices[claim.device].gpu);
  }

  void Start(Entrant entrant) {
    entrant.ends = now_ + entrant.arrival.lasts;
    if (entrant.ends < kForever) departures_.emplace(entrant.ends, entrant.pod->uid);
    budgets_.Note(*entrant.pod, 1, 0);
    Entrant& stored = running_[entrant.pod->uid];
    stored = std::move(entrant);
  }

  Entrant Stop(const std::string& uid, const NodeState& state) {
    Entrant entrant = std::move(running_.extract(uid).mapped());
    Change(state, [&] { ledger_.Release(entrant.pod->uid); });
    budgets_.Note(*entrant.pod, -1, 0);
    if (entrant.pod->gpu.wants_gpu()) policy_->NoteDeparture();
    return entrant;
  }

  void GiveUp(const Entrant& entrant) {
    const Fit miss = index_.NearestMiss(*entrant.pod, ClassOf(entrant));
    recorder_.NoteUnplaced(entrant.arrival, Describe(miss, *entrant.pod));
    if (experiment_.mode == Mode::kSteady) budgets_.Note(*entrant.pod, 0, -1);
  }

  void Change(const NodeState& state, const std::function<void()>& change) {
    const double before = AllocatedOn(state);
    change();
    recorder_.NoteAllocated(AllocatedOn(state) - before);
    index_.Update(state);
  }

  void DepartUntil(double time) {
    while (!departures_.empty() && departures_.top().first <= time) {
      const auto [at, uid] = departures_.top();
      departures_.pop();
      // Unless it was evicted.
      if (const auto found = running_.find(uid);
          found != running_.end() && found->second.ends == at) {
        AdvanceTo(at);
        gainers_.push_back(ledger_.FindNode(ledger_.FindBooking(uid)->node));
        budgets_.Note(*Stop(uid, *gainers_.back()).pod, 0, -1);
      }
      if (departures_.empty() || departures_.top().first != at) Resettle();
    }
  }

  // A waiting pod fitted nowhere, so only the nodes that have changed can take it. As in
  // kube-scheduler, pods are tried by priority and then age, and none holds up those behind it.
  void AdmitWaiting(const std::vector<const NodeState*>& changed) {
    const auto fits = [&](const Pod& pod) {
      return std::ranges::any_of(changed, [&](const NodeState* state) {
        return CheckWholeFit(state->node, state->usage, pod).fits();
      });
    };
    std::set<std::tuple<int64_t, double, int>> heads;
    const auto offer = [&](const Entrant& head) {
      if (head.pod->priority <= lowest_priority_ && !fits(*head.pod)) return;
      heads.emplace(-int64_t{head.pod->priority}, head.arrival.at, ClassOf(head));
    };
    for (const auto& [pod_class, queue] : queues_) offer(queue.front());
    while (!heads.empty()) {
      const auto found = queues_.find(std::get<2>(heads.extract(heads.begin()).value()));
      auto& [pod_class, queue] = *found;
      const Pod& pod = *queue.front().pod;
      const NodeState* node =
          fits(pod) ? index_.Best(pod, pod_class, ScorerFor(pod)) : MakeRoom(pod, changed);
      if (node == nullptr) continue;
      Place(queue.front(), *node);
      queue.pop_front();
      if (queue.empty()) {
        queues_.erase(found);
      } else {
        offer(queue.front());
      }
    }
  }

  const Inputs& inputs_;
  const Experiment& experiment_;
  Ledger& ledger_;
  const PodClasses classes_;
  const Timetable timetable_;
  const std::vector<const NodeState*> nodes_;
  NodeIndex index_;
  BudgetKeeper budgets_;
  Recorder recorder_;
  std::unique_ptr<Policy> policy_;
  std::shared_ptr<const Scorer> scorer_;
  const Spread spread_{};

  double now_ = 0;
  int64_t last_start_ = 0;  // Counts on from the input's, so that later pods are younger.
  int32_t lowest_priority_ = kSystemPriority;
  StringMap<Entrant> running_;
  std::priority_queue<Departure, std::vector<Departure>, std::greater<>> departures_;
  std::map<int, std::deque<Entrant>> queues_;  // By class; none is empty.
  std::deque<Entrant> displaced_;
  std::vector<const NodeState*> gainers_;  // Nodes with room that the queues have not been offered.
};

}  // namespace

void LoadStartingState(const Inputs& inputs, const Experiment& experiment, Ledger& ledger) {
  for (const Node& node : inputs.nodes) ledger.SetNode(node);
  for (const Job& job : inputs.jobs) {
    if (StaysPut(job, experiment))
      ledger.Book(
          {.pod = job.pod, .node = job.node, .grants = job.grants, .started_s = job.started_s});
  }
}

Outcome Simulate(const Inputs& inputs, const Experiment& experiment, const Progress& progress) {
  Ledger ledger;
  LoadStartingState(inputs, experiment, ledger);
  double capacity = 0;
  double allocated = 0;
  ledger.ForEachNode([&](const NodeState& state) {
    capacity += CapacityOf(state.node);
    allocated += AllocatedOn(state);
  });
  return Simulation(inputs, experiment, ledger, capacity, allocated).Run(progress);
}

}  // namespace slicepack
