#include "simulations/engine/engine.h"

#include <set>
#include <tuple>

#include "simulations/engine/simulation.h"

namespace slicepack {

Simulation::Simulation(const Inputs& inputs, const Experiment& experiment, Ledger& ledger,
                       double capacity, double allocated)
    : inputs_(inputs),
      experiment_(experiment),
      ledger_(ledger),
      classes_(inputs.input_pods, TakeCensus(ledger)),
      timetable_(MakeTimetable(inputs, classes_, experiment, capacity, allocated)),
      dispatcher_(inputs, experiment.placing(), classes_, timetable_.node_order, ledger),
      budgets_(inputs.budgets),
      recorder_(inputs, experiment, timetable_, capacity, allocated) {}

Outcome Simulation::Run(const Progress& progress) {
  Prepare();
  const size_t count = timetable_.arrivals.size();
  for (size_t number = 0; number < count; ++number) {
    if (progress && number % 256 == 0) {
      progress(static_cast<double>(number) / static_cast<double>(count));
    }
    PlayUntil(timetable_.arrivals[number].at);
    AdvanceTo(timetable_.arrivals[number].at);
    if (scaled_.contains(timetable_.arrivals[number].input_pod->workload)) continue;
    Arrive(timetable_.arrivals[number], std::nullopt);
  }
  if (!timetable_.events.empty()) PlayUntil(timetable_.events.back().at_s);
  if (progress) progress(1);
  recorder_.NoteCluster(ledger_, classes_);
  if (experiment_.mode == Mode::kReplay) DepartUntil(kForever);
  recorder_.AdvanceToEnd();
  for (const auto& [pod_class, queue] : queues_) {
    for (const SimPod& sim_pod : queue) GiveUp(sim_pod);
  }
  for (const auto& [node, drain] : drains_) {
    for (const std::string& uid : drain.uids) {
      AffectedAt(AddAffected(*running_.at(uid).pod, node, drain.event)).fate = Outcome::Fate::kHeld;
    }
  }
  return recorder_.Finish();
}

void Simulation::Prepare() {
  for (const InputPod& input_pod : inputs_.input_pods) {
    if (MayEvict(*input_pod.pod, EvictionCause::kPreemption))
      lowest_priority_ = std::min(lowest_priority_, input_pod.pod->priority);
    if (!StaysPut(input_pod, experiment_)) continue;
    const double lasts =
        experiment_.mode == Mode::kReplay ? input_pod.runs_s.value_or(kForever) : kForever;
    budgets_.Note(*input_pod.pod, 0, 1);
    Start({{.input_pod = &input_pod, .lasts = lasts}, input_pod.pod});
  }
}

void Simulation::AdvanceTo(double time) {
  now_ = time;
  recorder_.AdvanceTo(time);
}

void Simulation::Arrive(const Arrival& arrival, std::optional<size_t> event) {
  const size_t number = arrived_++;
  SimPod sim_pod{arrival, arrival.input_pod->pod};
  if (arrival.is_copy) {
    auto copy = std::make_shared<Pod>(*sim_pod.pod);
    copy->name += "-copy-" + std::to_string(number);
    copy->uid = "#" + std::to_string(number);
    sim_pod.pod = std::move(copy);
  }
  const Pod& pod = *sim_pod.pod;
  if (arrival.is_copy || arrival.input_pod->node.empty() || !pod.gpu.wants_gpu()) {
    dispatcher_.changes().arrivals.push_back(sim_pod.pod);
  }
  sim_pod.row = AddRow(pod);
  if (event) sim_pod.affected = AddAffected(pod, "", *event);
  budgets_.Note(pod, 0, 1);
  const bool placed = Schedule(sim_pod);
  Resettle();
  recorder_.NoteArrival(pod, classes_.GpusOf(*arrival.input_pod), placed);
}

size_t Simulation::AddRow(const Pod& pod) {
  std::vector<Outcome::Row>& rows = recorder_.outcome().placements;
  if (experiment_.keep_details) rows.push_back({pod.ns == "default" ? pod.name : pod.FullName()});
  return rows.size() - 1;
}

bool Simulation::Schedule(const SimPod& sim_pod) {
  const NodeState* node = dispatcher_.Best(*sim_pod.pod, ClassOf(sim_pod));
  if (node == nullptr) node = MakeRoom(sim_pod, dispatcher_.nodes());
  if (node != nullptr) {
    Place(sim_pod, *node);
  } else if (experiment_.mode == Mode::kReplay) {
    queues_[ClassOf(sim_pod)].push_back(sim_pod);
  } else {
    GiveUp(sim_pod);
  }
  return node != nullptr;
}

const NodeState* Simulation::MakeRoom(const SimPod& sim_pod,
                                      std::span<const NodeState* const> nodes) {
  const Pod& pod = *sim_pod.pod;
  if (!experiment_.preempts || !MayDisplace(pod, lowest_priority_)) return nullptr;
  const std::optional<Preemption> found = dispatcher_.ChooseVictims(
      pod, ClassOf(sim_pod), nodes,
      {.budgets = {&budgets_.budgets()}, .checks_host = true, .ledger = &ledger_});
  if (!found) return nullptr;
  for (const Booking* booking : found->victims) {
    // A gang goes whole, so a victim may be on another node.
    const NodeState* host = ledger_.FindNode(booking->node);
    if (host != found->node && std::ranges::count(gainers_, host) == 0) gainers_.push_back(host);
    SimPod victim = Stop(booking->pod->uid, *host);
    recorder_.NoteEviction();
    if (sim_pod.affected) {
      victim.affected = AddAffected(*victim.pod, host->node.name, sim_pod.affected->event);
    }
    Recreate(std::move(victim));
  }
  gainers_.push_back(found->node);
  return found->node;
}

void Simulation::Recreate(SimPod sim_pod) {
  recorder_.NoteRecreated(sim_pod.arrival, *sim_pod.pod, sim_pod.row.has_value());
  if (!sim_pod.row) sim_pod.row = AddRow(*sim_pod.pod);
  Record(sim_pod, nullptr, {});
  sim_pod.arrival.at = now_;
  displaced_.push_back(std::move(sim_pod));
}

void Simulation::Resettle() {
  while (true) {
    if (!gainers_.empty() || (!queues_.empty() && dispatcher_.peers().has_eased())) {
      AdmitWaiting(std::exchange(gainers_, {}));
    } else if (!displaced_.empty()) {
      const SimPod sim_pod = std::move(displaced_.front());
      displaced_.pop_front();
      Schedule(sim_pod);
    } else if (budgets_.TakeEased()) {
      AdmitWaiting(dispatcher_.nodes());
    } else if (!ContinueDrains()) {
      return;
    }
  }
}

void Simulation::Place(const SimPod& sim_pod, const NodeState& state) {
  std::vector<DeviceLoad> loads;
  Change(state, [&] { loads = dispatcher_.Place(sim_pod.pod, ClassOf(sim_pod), state); });
  Start(sim_pod);
  recorder_.NotePlaced(sim_pod.arrival, *sim_pod.pod, state.node.name);
  Record(sim_pod, &state.node, loads);
  if (!sim_pod.affected) return;
  Outcome::Affected& affected = AffectedAt(*sim_pod.affected);
  affected.fate = Outcome::Fate::kPlaced;
  affected.to = state.node.name;
  affected.waited_s = now_ - sim_pod.arrival.at;
}

void Simulation::Record(const SimPod& sim_pod, const Node* node,
                        const std::vector<DeviceLoad>& loads) {
  if (!experiment_.keep_details) return;
  Outcome::Row& row = recorder_.outcome().placements[*sim_pod.row];
  row.node = node == nullptr ? "" : node->name;
  row.gpus.clear();
  for (const DeviceLoad& device_load : loads)
    row.gpus.push_back(node->devices[device_load.device].gpu);
}

void Simulation::Start(SimPod sim_pod) {
  sim_pod.ends = now_ + sim_pod.arrival.lasts;
  sim_pod.affected.reset();
  if (sim_pod.ends < kForever) departures_.emplace(sim_pod.ends, sim_pod.pod->uid);
  budgets_.Note(*sim_pod.pod, 1, 0);
  SimPod& stored = running_[sim_pod.pod->uid];
  stored = std::move(sim_pod);
}

Simulation::SimPod Simulation::Stop(const std::string& uid, const NodeState& state) {
  SimPod sim_pod = std::move(running_.extract(uid).mapped());
  Change(state, [&] { dispatcher_.Release(*sim_pod.pod); });
  budgets_.Note(*sim_pod.pod, -1, 0);
  dispatcher_.changes().NoteDeparture(*sim_pod.pod);
  if (drains_.contains(state.node.name)) drains_to_retry_.insert(state.node.name);
  return sim_pod;
}

void Simulation::GiveUp(const SimPod& sim_pod) {
  const Fit miss = dispatcher_.NearestMiss(*sim_pod.pod, ClassOf(sim_pod));
  recorder_.NoteUnplaced(sim_pod.arrival, *sim_pod.pod, classes_.GpusOf(*sim_pod.arrival.input_pod),
                         Describe(miss, *sim_pod.pod));
  if (experiment_.mode == Mode::kSteady) budgets_.Note(*sim_pod.pod, 0, -1);
}

void Simulation::Change(const NodeState& state, const std::function<void()>& change) {
  const double before = AllocatedOn(state);
  change();
  recorder_.NoteAllocated(AllocatedOn(state) - before);
}

void Simulation::DepartUntil(double time) {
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

// A waiting pod fitted nowhere, so only the nodes that have changed can take it, unless its peers
// have eased. As in kube-scheduler, pods are tried by priority and then age, and none holds up
// those behind it.
void Simulation::AdmitWaiting(const std::vector<const NodeState*>& changed) {
  if (queues_.empty()) return;
  std::set<int> eased;
  const auto fits = [&](const Pod& pod, int pod_class) {
    if (eased.contains(pod_class)) return dispatcher_.Best(pod, pod_class) != nullptr;
    return std::ranges::any_of(changed, [&](const NodeState* state) {
      return dispatcher_.Check(pod, pod_class, *state).fits();
    });
  };
  std::set<std::tuple<int64_t, double, int>> heads;
  const auto offer = [&](const SimPod& head) {
    if (!MayDisplace(*head.pod, lowest_priority_) && !fits(*head.pod, ClassOf(head))) return;
    heads.emplace(-int64_t{head.pod->priority}, head.arrival.at, ClassOf(head));
  };
  const auto offer_eased = [&] {
    for (const int pod_class : dispatcher_.TakeEasedClasses()) {
      const auto found = queues_.find(pod_class);
      if (found == queues_.end()) continue;
      eased.insert(pod_class);
      offer(found->second.front());
    }
  };
  offer_eased();
  if (!changed.empty()) {
    for (const auto& [pod_class, queue] : queues_) offer(queue.front());
  }
  while (!heads.empty()) {
    const auto found = queues_.find(std::get<2>(heads.extract(heads.begin()).value()));
    auto& [pod_class, queue] = *found;
    const Pod& pod = *queue.front().pod;
    const NodeState* node =
        fits(pod, pod_class)
            ? dispatcher_.Best(pod, pod_class)
            : MakeRoom(queue.front(), eased.contains(pod_class) ? dispatcher_.nodes() : changed);
    if (node == nullptr) continue;
    Place(queue.front(), *node);
    queue.pop_front();
    if (queue.empty()) {
      queues_.erase(found);
    } else {
      offer(queue.front());
    }
    offer_eased();
  }
}

Outcome Simulate(const Inputs& inputs, const Experiment& experiment, const Progress& progress) {
  Ledger ledger;
  inputs.LoadInto(ledger, /*only_fixed_pods=*/experiment.repack);
  double capacity = 0;
  double allocated = 0;
  ledger.ForEachNode([&](const NodeState& state) {
    capacity += CapacityOf(state.node);
    allocated += AllocatedOn(state);
  });
  return Simulation(inputs, experiment, ledger, capacity, allocated).Run(progress);
}

}  // namespace slicepack
