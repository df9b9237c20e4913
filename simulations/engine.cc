#include "simulations/engine.h"

#include <deque>
#include <queue>
#include <set>
#include <tuple>

#include "policies/baselines.h"
#include "policies/placer.h"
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
        index_(InTieOrder(ledger, inputs, timetable_), classes_),
        recorder_(experiment, timetable_, capacity, allocated),
        policy_(MakePolicy(experiment.policy, experiment.seed)) {}

  Outcome Run(const Progress& progress) {
    TeachPolicy();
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
    size_t number = 0;  // Of its arrival.
    std::shared_ptr<const Pod> pod;
    int pod_class = 0;
  };
  using Departure = std::pair<double, std::string>;  // The time, and the pod's UID.

  // As a server that has just started would learn: from the GPU pods that run.
  void TeachPolicy() {
    std::vector<Shape> shapes;
    for (const Job& job : inputs_.jobs) {
      if (job.is_fixed) continue;
      shapes.push_back(Shape::Of(*job.pod));
      if (!job.node.empty() && job.pod->gpu.wants_gpu()) policy_->NoteArrival(shapes.back());
    }
    policy_->Foresee(shapes);
    for (const Job& job : inputs_.jobs) {
      if (StaysPut(job, experiment_) && job.runs_s && experiment_.mode == Mode::kReplay) {
        departures_.emplace(job.arrives_s + *job.runs_s, job.pod->uid);
      }
    }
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
    Entrant entrant{number, arrival.job->pod, classes_.IndexOf(*arrival.job)};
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
    if (experiment_.keep_details) {
      recorder_.outcome().placements.push_back({pod.ns == "default" ? pod.name : pod.FullName()});
    }

    const NodeState* best = index_.Best(pod, entrant.pod_class, ScorerFor(pod));
    if (best != nullptr) {
      Place(entrant, *best);
    } else if (experiment_.mode == Mode::kReplay) {
      queues_[entrant.pod_class].push_back(entrant);
    } else {
      GiveUp(entrant);
    }
    recorder_.NoteArrival(pod, classes_.GpusOf(*arrival.job), best != nullptr);
  }

  void Place(const Entrant& entrant, const NodeState& state) {
    const Arrival& arrival = timetable_.arrivals[entrant.number];
    Placer placer(ScorerFor(*entrant.pod), *entrant.pod);
    const std::vector<Claim>& claims = placer.Place(state.node, state.usage).claims;
    Change(state, [&] { ledger_.Book(MakeBooking(entrant.pod, state.node, claims)); });
    if (arrival.lasts < kForever) departures_.emplace(now_ + arrival.lasts, entrant.pod->uid);
    recorder_.NotePlaced(arrival, *entrant.pod);
    if (!experiment_.keep_details) return;
    Outcome::Row& row = recorder_.outcome().placements[entrant.number];
    row.node = state.node.name;
    for (const Claim& claim : claims) row.gpus.push_back(state.node.devices[claim.device].gpu);
  }

  void GiveUp(const Entrant& entrant) {
    recorder_.NoteUnplaced(
        timetable_.arrivals[entrant.number],
        Describe(index_.NearestMiss(*entrant.pod, entrant.pod_class), *entrant.pod));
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
      const Booking* booking = ledger_.FindBooking(uid);
      const NodeState* state = booking == nullptr ? nullptr : ledger_.FindNode(booking->node);
      if (state == nullptr) continue;
      AdvanceTo(at);
      if (booking->pod->gpu.wants_gpu()) policy_->NoteDeparture();
      Change(*state, [&, &uid = uid] { ledger_.Release(uid); });
      AdmitWaiting(*state);
    }
  }

  // A waiting pod fitted nowhere, so only the node that gained room can take it. As in
  // kube-scheduler, pods are tried by priority and then age, and none holds up those behind it.
  void AdmitWaiting(const NodeState& state) {
    std::set<std::tuple<int64_t, size_t, int>> heads;
    const auto offer = [&](const Entrant& head) {
      if (!CheckWholeFit(state.node, state.usage, *head.pod).fits()) return false;
      heads.emplace(-int64_t{head.pod->priority}, head.number, head.pod_class);
      return true;
    };
    for (const auto& [pod_class, queue] : queues_) offer(queue.front());
    while (!heads.empty()) {
      const auto found = queues_.find(std::get<2>(heads.extract(heads.begin()).value()));
      std::deque<Entrant>& queue = found->second;
      if (!CheckWholeFit(state.node, state.usage, *queue.front().pod).fits()) continue;
      Place(queue.front(), state);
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
  NodeIndex index_;
  Recorder recorder_;
  std::unique_ptr<Policy> policy_;
  std::shared_ptr<const Scorer> scorer_;
  const Spread spread_{};

  double now_ = 0;
  std::priority_queue<Departure, std::vector<Departure>, std::greater<>> departures_;
  std::map<int, std::deque<Entrant>> queues_;  // By class; none is empty.
};

}  // namespace

void LoadStartingState(const Inputs& inputs, const Experiment& experiment, Ledger& ledger) {
  for (const Node& node : inputs.nodes) ledger.SetNode(node);
  for (const Job& job : inputs.jobs) {
    if (StaysPut(job, experiment)) ledger.Book({job.pod, job.node, job.grants});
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
