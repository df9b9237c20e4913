#include "simulations/engine/arrivals.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <random>

#include "model/util/error.h"

namespace slicepack {
namespace {

// The standard fixes this engine's numbers, but not its distributions'.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  size_t Below(size_t bound) { return engine_() % bound; }
  double Exponential(double mean) {
    return -mean * std::log1p(-std::ldexp(static_cast<double>(engine_() >> 11), -53));
  }
  template <typename T>
  void Shuffle(std::vector<T>& items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[Below(i)]);
  }

 private:
  std::mt19937_64 engine_;
};

// The pods that further ones are drawn from.
struct Urn {
  std::vector<const InputPod*> input_pods;
  double mean_gpus = 0;
};

// Every pod of the input that is still to be placed, and every GPU pod that runs.
Urn FillUrn(const Inputs& inputs, const PodClasses& classes) {
  Urn urn;
  for (const InputPod& input_pod : inputs.input_pods) {
    if (input_pod.node.empty() || (!input_pod.is_fixed && input_pod.pod->gpu.wants_gpu()))
      urn.input_pods.push_back(&input_pod);
  }
  for (const InputPod* input_pod : urn.input_pods) {
    urn.mean_gpus += classes.GpusOf(*input_pod) / static_cast<double>(urn.input_pods.size());
  }
  if (urn.mean_gpus == 0) throw Error("--load needs pods that ask for GPUs, and there are none");
  return urn;
}

void CheckArrivals(double count) {
  if (count <= kMostArrivals) return;
  throw Error(fmt::format("that load takes about {:.0f} pods; at most {} are simulated", count,
                          kMostArrivals));
}

void FillTo(double target, const Urn& urn, const PodClasses& classes, Dice& dice,
            std::vector<Arrival>& arrivals) {
  constexpr double kRounding = 1e-6;
  CheckArrivals(target / urn.mean_gpus);
  dice.Shuffle(arrivals);
  double total = 0;
  size_t kept = 0;
  while (kept < arrivals.size() &&
         total + classes.GpusOf(*arrivals[kept].input_pod) <= target + kRounding) {
    total += classes.GpusOf(*arrivals[kept++].input_pod);
  }
  if (kept < arrivals.size()) return arrivals.resize(kept);
  while (true) {
    const InputPod* input_pod = urn.input_pods[dice.Below(urn.input_pods.size())];
    total += classes.GpusOf(*input_pod);
    if (total > target + kRounding) return;
    arrivals.push_back({.input_pod = input_pod, .is_copy = true});
  }
}

void MakeSteady(double target, const Urn& urn, Dice& dice, Timetable& timetable) {
  constexpr double kWarmUpLifetimes = 5;
  constexpr double kMeasuredLifetimes = 3;
  constexpr double kFewestMeasured = 5000;  // Or a small cluster's mean would be mostly noise.
  timetable.mean_lifetime = target / urn.mean_gpus;
  timetable.warm_up = std::ceil(kWarmUpLifetimes * timetable.mean_lifetime);
  const double end =
      timetable.warm_up + std::max(kFewestMeasured, kMeasuredLifetimes * timetable.mean_lifetime);
  CheckArrivals(end);
  timetable.end = end;
  timetable.arrivals.assign(static_cast<size_t>(end), {.is_copy = true});
  double tick = 0;
  for (Arrival& arrival : timetable.arrivals) {
    arrival.input_pod = urn.input_pods[dice.Below(urn.input_pods.size())];
    arrival.at = tick++;
    arrival.lasts = dice.Exponential(timetable.mean_lifetime);
  }
}

}  // namespace

Timetable MakeTimetable(const Inputs& inputs, const PodClasses& classes,
                        const Experiment& experiment, double capacity, double taken) {
  Timetable timetable;
  std::vector<Arrival>& arrivals = timetable.arrivals;
  for (const InputPod& input_pod : inputs.input_pods) {
    if (!StaysPut(input_pod, experiment)) arrivals.push_back({&input_pod});
  }
  Dice dice(experiment.seed);
  if (experiment.mode == Mode::kFill || experiment.mode == Mode::kSteady) {
    // The FGD paper's protocol breaks ties at random, whatever the seed.
    timetable.node_order.resize(inputs.nodes.size());
    std::iota(timetable.node_order.begin(), timetable.node_order.end(), 0);
    dice.Shuffle(timetable.node_order);
  } else {
    timetable.node_order = TieOrder(inputs.nodes, experiment.seed);
  }

  const double target = experiment.load * capacity - taken;
  if (target <= 0 && (experiment.mode == Mode::kFill || experiment.mode == Mode::kSteady)) {
    throw Error(
        capacity == 0
            ? "--load needs nodes with GPUs, and there are none"
            : fmt::format(
                  "the running pods make a load of {:.0f}% already; ask for more, or add --repack",
                  100 * taken / capacity));
  }
  switch (experiment.mode) {
    case Mode::kInOrder:
      break;
    case Mode::kFill:
      FillTo(target, FillUrn(inputs, classes), classes, dice, arrivals);
      break;
    case Mode::kSteady:
      MakeSteady(target, FillUrn(inputs, classes), dice, timetable);
      break;
    case Mode::kReplay:
      for (Arrival& arrival : arrivals) {
        arrival.at = arrival.input_pod->arrives_s;
        arrival.lasts = arrival.input_pod->runs_s.value_or(kForever);
        timetable.end = std::max(timetable.end, arrival.at + arrival.input_pod->runs_s.value_or(0));
      }
      std::ranges::stable_sort(arrivals, {}, &Arrival::at);
      timetable.events = inputs.events;
      for (const Event& event : inputs.events) timetable.end = std::max(timetable.end, event.at_s);
      break;
  }
  return timetable;
}

}  // namespace slicepack
