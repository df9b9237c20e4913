#include <algorithm>
#include <tuple>
#include <utility>

#include "model/util/hash.h"
#include "simulations/engine/simulation.h"

namespace slicepack {
namespace {

// Copies, since the ledger is about to change. Pods of higher priority come first, then older ones.
std::vector<Booking> BySeniority(const NodeState& state) {
  std::vector<Booking> bookings;
  bookings.reserve(state.bookings.size());
  for (const Booking* booking : state.bookings) {
    if (booking->is_firm()) bookings.push_back(*booking);
  }
  std::ranges::stable_sort(bookings, {}, [](const Booking& booking) {
    return std::pair(-int64_t{booking.pod->priority}, booking.started_s);
  });
  return bookings;
}

Node WithClients(Node node, int clients, const Settings& settings) {
  for (Pool& pool : node.pools) {
    if (!pool.has_surplus()) pool.allocatable = pool.allocatable / pool.replicas * clients;
    pool.replicas = clients;
    pool.devices.clear();
    if (pool.sharing == Sharing::kMps) continue;
    pool.sharing = clients > 1 ? Sharing::kTimeSlicing : Sharing::kNone;
    if (node.pinning == Pinning::kGkePlugin) {
      pool.max_units_per_container = clients > 1 ? 1 : kNoLimit;
    }
  }
  for (Device& device : std::exchange(node.devices, {})) {
    const bool is_shared = node.pools[device.pool].sharing != Sharing::kNone;
    device.max_clients = is_shared ? clients : settings.max_clients_per_gpu;
    node.AddDevice(std::move(device));
  }
  return node;
}

// Whether the pod, which is booked, has more than the node can give it.
bool IsTooMuch(const NodeState& state, const Booking& booking) {
  const Node& node = state.node;
  const auto is_overdrawn = [&](const PluginRequest& request) {
    const int pool = node.FindPool(request.resource);
    return pool >= 0 && state.usage.pools()[pool].units > node.pools[pool].allocatable;
  };
  return std::ranges::any_of(booking.pod->gpu.plugin, is_overdrawn) ||
         std::ranges::any_of(CertainLoads(node, booking), [&](const DeviceLoad& device_load) {
           const int device = device_load.device;
           return state.usage.IsOverbooked(node, device) ||
                  state.usage.devices()[device].clients > node.devices[device].max_clients;
         });
}

// Its controller has replaced it already.
bool IsLeaving(const Arrival& arrival) {
  return !arrival.is_copy && arrival.input_pod->caveat == InputPod::Caveat::kLeaving;
}

}  // namespace

void Simulation::PlayUntil(double time) {
  const std::span<const Event> events = timetable_.events;
  while (next_event_ < events.size() && events[next_event_].at_s <= time) {
    const double at = events[next_event_].at_s;
    DepartUntil(at);
    AdvanceTo(at);
    while (next_event_ < events.size() && events[next_event_].at_s == at) Play(next_event_++);
    Resettle();
  }
  DepartUntil(time);
}

void Simulation::Play(size_t event) {
  const Event& what = timetable_.events[event];
  std::vector<Outcome::Aftermath>& aftermaths = recorder_.outcome().events;
  NoteChangeForReview();
  aftermaths.push_back({what.at_s, what.action, what.description});
  if (what.action == Event::Action::kScale) return Scale(event);
  if (what.action == Event::Action::kAdd) {
    for (const int index : what.nodes) {
      gainers_.push_back(&dispatcher_.SetNode(inputs_.NodeAt(index)));
      recorder_.NoteCapacity(CapacityOf(gainers_.back()->node));
      aftermaths[event].nodes.push_back(gainers_.back()->node.name);
    }
    return;
  }
  for (const NodeState* state : ChooseNodes(event)) {
    aftermaths[event].nodes.push_back(state->node.name);
    if (what.action == Event::Action::kLose) {
      Lose(*state, event);
    } else if (what.action == Event::Action::kFailGpu) {
      FailGpu(*state, event);
    } else if (what.action == Event::Action::kTimeShare) {
      Reshape(*state, WithClients(state->node, what.clients, inputs_.settings), event);
    } else if (!drains_.contains(state->node.name)) {
      dispatcher_.SetCordon(*state, true);
      Drain& drain = drains_[state->node.name] = {event};
      for (const Booking& booking : BySeniority(*state)) {
        if (MayEvict(*booking.pod, EvictionCause::kForcedDrain))
          drain.uids.push_back(booking.pod->uid);
      }
      drains_to_retry_.insert(state->node.name);
    }
  }
  std::ranges::stable_sort(displaced_, std::greater(),
                           [](const SimPod& sim_pod) { return sim_pod.pod->priority; });
}

// The seed decides, and not what runs on them, so that every policy suffers the same.
std::vector<const NodeState*> Simulation::ChooseNodes(size_t event) const {
  const Event& what = timetable_.events[event];
  std::vector<const NodeState*> nodes;
  for (const int index : what.nodes) {
    if (const NodeState* state = ledger_.FindNode(inputs_.NodeAt(index).name)) {
      nodes.push_back(state);
    }
  }
  std::ranges::sort(nodes, {}, [&](const NodeState* state) {
    return HashOf(experiment_.seed, event, state->node.name);
  });
  const int64_t share = (std::ssize(nodes) * what.share + kWholeGpu / 2) / kWholeGpu;
  nodes.resize(std::min<int64_t>({std::ssize(nodes), what.count, std::max<int64_t>(1, share)}));
  std::ranges::sort(nodes, {}, [](const NodeState* state) { return std::tie(state->node.name); });
  return nodes;
}

Simulation::AffectedIndex Simulation::AddAffected(const Pod& pod, const std::string& from,
                                                  size_t event) {
  std::vector<Outcome::Affected>& pods = recorder_.outcome().events[event].pods;
  pods.push_back({.pod = pod.FullName(), .from = from});
  return {event, pods.size() - 1};
}

Outcome::Affected& Simulation::AffectedAt(const AffectedIndex& affected) {
  return recorder_.outcome().events[affected.event].pods[affected.pod];
}

void Simulation::Displace(const std::string& uid, const NodeState& state, size_t event) {
  SimPod sim_pod = Stop(uid, state);
  const Pod& pod = *sim_pod.pod;
  if (pod.belongs_to_node) return budgets_.Note(pod, 0, -1);
  sim_pod.affected = AddAffected(pod, state.node.name, event);
  if (pod.has_controller && !IsLeaving(sim_pod.arrival)) return Recreate(std::move(sim_pod));
  AffectedAt(*sim_pod.affected).fate = Outcome::Fate::kGone;
  budgets_.Note(pod, 0, -1);
}

void Simulation::Lose(const NodeState& state, size_t event) {
  for (const Booking& booking : BySeniority(state)) Displace(booking.pod->uid, state, event);
  LiftReservations(&state);
  std::erase(gainers_, &state);
  recorder_.NoteCapacity(-CapacityOf(state.node));
  dispatcher_.RemoveNode(state);
}

// A budget that has eased wakes one node at a time, so a drain's cost grows only with its pods.
bool Simulation::ContinueDrains() {
  const auto wake_held = [&] {
    for (auto& [budget, nodes] : held_drains_) {
      if (budget->allowed > 0) drains_to_retry_.insert(nodes.extract(nodes.begin()));
    }
    std::erase_if(held_drains_, [](const auto& entry) { return entry.second.empty(); });
    return !drains_to_retry_.empty();
  };
  if (!wake_held()) return false;
  do {
    for (const std::string& node : std::exchange(drains_to_retry_, {})) ContinueDrain(node);
  } while (wake_held());
  return true;
}

// As `kubectl drain --force --ignore-daemonsets` does. A node goes once it is empty.
void Simulation::ContinueDrain(const std::string& node) {
  const auto found = drains_.find(node);
  if (found == drains_.end()) return;
  Drain& drain = found->second;
  const NodeState* state = ledger_.FindNode(node);
  std::erase_if(drain.uids, [&](const std::string& uid) {
    const Booking* booking = ledger_.FindBooking(uid);
    if (booking == nullptr || !booking->is_firm() || booking->node != node) return true;
    const auto allowance = BudgetCountdown{&budgets_.budgets()}.AllowanceOf(*booking->pod);
    if (allowance.left <= 0) {
      if (!allowance.is_ambiguous) held_drains_[allowance.budget].insert(node);
      return false;
    }
    Displace(uid, *state, drain.event);
    return true;
  });
  if (!drain.uids.empty()) return;
  if (state != nullptr) Lose(*state, drain.event);
  drains_.erase(found);
}

void Simulation::Reshape(const NodeState& state, Node node, size_t event) {
  LiftReservations(&state);
  std::vector<Booking> bookings = BySeniority(state);
  Change(state, [&] {
    for (const Booking& booking : bookings) dispatcher_.Release(*booking.pod);
    dispatcher_.SetNode(std::move(node));
  });
  for (Booking& booking : bookings) {
    // What a unit stands for may have changed.
    if (booking.pod->gpu.is_plugin() && !booking.pod->gpu.states_amount()) booking.grants.clear();
    Change(state, [&] { dispatcher_.Book(booking, ClassOf(running_.at(booking.pod->uid))); });
    if (IsTooMuch(state, booking)) Displace(booking.pod->uid, state, event);
  }
  gainers_.push_back(&state);
}

// The agent is taken to name the card, so the node stays as pinnable as it was.
void Simulation::FailGpu(const NodeState& state, size_t event) {
  const int gpu = timetable_.events[event].gpu;
  Node node = state.node;
  if (gpu >= std::ssize(node.gpus) || !std::exchange(node.gpus[gpu].healthy, false)) return;
  for (const Device& device : node.devices) {
    Pool& pool = node.pools[device.pool];
    if (device.gpu == gpu) pool.allocatable = std::max(0, pool.allocatable - pool.replicas);
  }
  std::vector<int> dealt(node.pools.size());
  for (const Booking& booking : BySeniority(state)) {
    std::vector<DeviceLoad> loads = CertainLoads(node, booking);
    for (const PluginRequest& request : booking.pod->gpu.plugin) {
      const int pool = node.FindPool(request.resource);
      if (pool < 0) continue;
      Pool working = node.pools[pool];
      std::erase_if(working.devices,
                    [&](int device) { return !state.node.gpus[node.devices[device].gpu].healthy; });
      AppendPresumedLoads(node, working, dealt[pool], request.units, loads);
      dealt[pool] += request.units;
    }
    const auto is_on_it = [&](const DeviceLoad& device_load) {
      return node.devices[device_load.device].gpu == gpu;
    };
    if (std::ranges::any_of(loads, is_on_it)) Displace(booking.pod->uid, state, event);
  }
  Reshape(state, std::move(node), event);
}

// Like a ReplicaSet, it takes away the pods that wait, then the youngest.
void Simulation::Scale(size_t event) {
  Resettle();
  const Event& what = timetable_.events[event];
  const InputPod& pattern = inputs_.input_pods[what.input_pod];
  // A head or a launcher that asks for no GPU is no replica of the GPU pods beside it.
  const auto belongs = [&](const SimPod& sim_pod) {
    return sim_pod.arrival.input_pod->workload == pattern.workload && !IsLeaving(sim_pod.arrival) &&
           (sim_pod.pod->concerns_gpus() || !pattern.pod->concerns_gpus());
  };
  scaled_.insert(pattern.workload);
  std::vector<const Booking*> running;
  for (const auto& [uid, sim_pod] : running_) {
    if (belongs(sim_pod)) running.push_back(ledger_.FindBooking(uid));
  }
  std::ranges::sort(running, {}, [](const Booking* booking) {
    return std::tie(booking->started_s, booking->pod->name, booking->pod->uid);
  });
  int64_t excess = std::ssize(running) - what.replicas;
  for (const auto& [pod_class, queue] : queues_) excess += std::ranges::count_if(queue, belongs);
  for (const auto& [id, gang] : gangs_) excess += std::ranges::count_if(gang.members, belongs);

  const auto is_excess = [&](const SimPod& sim_pod) {
    if (excess <= 0 || !belongs(sim_pod)) return false;
    --excess;
    budgets_.Note(*sim_pod.pod, 0, -1);
    return true;
  };
  TakeFromQueues([&](const SimPod& sim_pod) {
    if (!is_excess(sim_pod)) return false;
    GiveUp(sim_pod);
    return true;
  });
  DropMembers(is_excess);
  for (; excess > 0; --excess, running.pop_back()) {
    const NodeState& state = *gainers_.emplace_back(ledger_.FindNode(running.back()->node));
    const SimPod sim_pod = Stop(running.back()->pod->uid, state);
    budgets_.Note(*sim_pod.pod, 0, -1);
    AffectedAt(AddAffected(*sim_pod.pod, state.node.name, event)).fate = Outcome::Fate::kGone;
  }
  for (; excess < 0; ++excess) {
    Arrive({&pattern, /*is_copy=*/true, now_, pattern.runs_s.value_or(kForever)}, event);
  }
}

}  // namespace slicepack
