// Private to the engine: one run. engine.cc has the pods' comings and goings, and engine_events.cc
// what a scenario's events do.
#pragma once

#include <deque>
#include <map>
#include <queue>
#include <set>

#include "policies/planning/budget_keeper.h"
#include "policies/planning/dispatcher.h"
#include "simulations/engine/engine.h"
#include "simulations/engine/recorder.h"

namespace slicepack {

class Simulation {
 public:
  Simulation(const Inputs& inputs, const Experiment& experiment, Ledger& ledger, double capacity,
             double allocated);

  Outcome Run(const Progress& progress);

 private:
  // Where an event's account of a pod is, in Outcome::events.
  struct AffectedIndex {
    size_t event = 0;
    size_t pod = 0;
  };
  struct SimPod {
    Arrival arrival;  // For an evicted pod, `at` is the time of its eviction.
    std::shared_ptr<const Pod> pod;
    std::optional<size_t> row;  // In the placements; none for a pod that has run from the start.
    double ends = kForever;
    std::optional<AffectedIndex> affected;  // While an event is why it waits.
  };
  struct Drain {
    size_t event = 0;
    std::vector<std::string> uids;  // Of the pods that are yet to be evicted.
  };
  using Departure = std::pair<double, std::string>;  // The time, and the pod's UID.

  int ClassOf(const SimPod& sim_pod) const { return classes_.IndexOf(*sim_pod.arrival.input_pod); }

  void Prepare();
  void AdvanceTo(double time);
  void Arrive(const Arrival& arrival, std::optional<size_t> event);
  size_t AddRow(const Pod& pod);
  // Returns whether the pod was placed.
  bool Schedule(const SimPod& sim_pod);
  // Victims stop at once. Returns their node, or null.
  const NodeState* MakeRoom(const SimPod& sim_pod, std::span<const NodeState* const> nodes);
  // A stopped pod comes again, as its controller would see to, and runs from its beginning.
  void Recreate(SimPod sim_pod);
  void Resettle();
  void Place(const SimPod& sim_pod, const NodeState& state);
  void Record(const SimPod& sim_pod, const Node* node, const std::vector<DeviceLoad>& loads);
  void Start(SimPod sim_pod);
  SimPod Stop(const std::string& uid, const NodeState& state);
  void GiveUp(const SimPod& sim_pod);
  void Change(const NodeState& state, const std::function<void()>& change);
  void DepartUntil(double time);
  void AdmitWaiting(const std::vector<const NodeState*>& changed);

  // Departures and events, up to and at `time`.
  void PlayUntil(double time);
  void Play(size_t event);
  std::vector<const NodeState*> ChooseNodes(size_t event) const;
  AffectedIndex AddAffected(const Pod& pod, const std::string& from, size_t event);
  Outcome::Affected& AffectedAt(const AffectedIndex& affected);
  void Displace(const std::string& uid, const NodeState& state, size_t event);
  void Lose(const NodeState& state, size_t event);
  // Returns whether there was any to try.
  bool ContinueDrains();
  void ContinueDrain(const std::string& node);
  // Replaces the node, and displaces the pods that it then cannot hold.
  void Reshape(const NodeState& state, Node node, size_t event);
  void FailGpu(const NodeState& state, size_t event);
  void Scale(size_t event);

  const Inputs& inputs_;
  const Experiment& experiment_;
  Ledger& ledger_;
  const PodClasses classes_;
  const Timetable timetable_;
  Dispatcher dispatcher_;
  BudgetKeeper budgets_;
  Recorder recorder_;

  double now_ = 0;
  size_t arrived_ = 0;
  int32_t lowest_priority_ = kSystemPriority;
  StringMap<SimPod> running_;
  std::priority_queue<Departure, std::vector<Departure>, std::greater<>> departures_;
  std::map<int, std::deque<SimPod>> queues_;  // By class; none is empty.
  std::deque<SimPod> displaced_;
  std::vector<const NodeState*> gainers_;  // Nodes with room that the queues have not been offered.

  size_t next_event_ = 0;
  std::map<std::string, Drain> drains_;    // By node.
  std::set<std::string> drains_to_retry_;  // Those whose node has changed since they last tried.
  std::map<const DisruptionBudget*, std::set<std::string>> held_drains_;
  StringSet scaled_;  // Workloads. An event has set their size, so their later arrivals are off.
};

}  // namespace slicepack
