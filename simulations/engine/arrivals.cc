#include "simulations/engine/arrivals.h"

#include <fmt/core.h>

#include <cmath>
#include <functional>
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

// What a load draws or drops as one: a pod, or all the pods of a gang.
using Lot = std::vector<const InputPod*>;

// In the order of their first pods.
std::vector<Lot> LotsOf(const Inputs& inputs, const std::function<bool(const InputPod&)>& counts) {
  std::vector<Lot> lots;
  StringMap<size_t> by_gang;
  for (const InputPod& input_pod : inputs.input_pods) {
    if (!counts(input_pod)) continue;
    const size_t index =
        inputs.settings.gang_sources.Includes(input_pod.pod->gang)
            ? by_gang.try_emplace(input_pod.pod->GangId(), lots.size()).first->second
            : lots.size();
    if (index == lots.size()) lots.emplace_back();
    lots[index].push_back(&input_pod);
  }
  return lots;
}

double GpusOfLot(const Lot& lot, const PodClasses& classes) {
  double gpus = 0;
  for (const InputPod* input_pod : lot) gpus += classes.GpusOf(*input_pod);
  return gpus;
}

// The lots that further ones are drawn from.
struct Urn {
  std::vector<Lot> lots;
  double mean_gpus = 0;
  double mean_pods = 0;
};

// Every pod of the input that is still to be placed, and every GPU pod or gang that runs.
Urn FillUrn(const Inputs& inputs, const PodClasses& classes) {
  Urn urn{LotsOf(inputs, [&](const InputPod& input_pod) {
    const Pod& pod = *input_pod.pod;
    return input_pod.node.empty() ||
           (!input_pod.is_fixed &&
            (pod.gpu.wants_gpu() || inputs.settings.gang_sources.Includes(pod.gang)));
  })};
  const auto count = static_cast<double>(urn.lots.size());
  size_t pods = 0;
  for (const Lot& lot : urn.lots) {
    urn.mean_gpus += GpusOfLot(lot, classes) / count;
    pods += lot.size();
  }
  if (urn.mean_gpus == 0) throw Error("--load needs pods that ask for GPUs, and there are none");
  urn.mean_pods = static_cast<double>(pods) / count;
  return urn;
}

void CheckArrivals(double count) {
  if (count <= kMostArrivals) return;
  throw Error(fmt::format("that load takes about {:.0f} pods; at most {} are simulated", count,
                          kMostArrivals));
}

// `own` are the input's lots that are to be placed.
std::vector<Arrival> FillTo(double target, std::vector<Lot> own, const Urn& urn,
                            const PodClasses& classes, Dice& dice) {
  constexpr double kRounding = 1e-6;
  CheckArrivals(target / urn.mean_gpus * urn.mean_pods);
  dice.Shuffle(own);
  std::vector<Arrival> arrivals;
  double total = 0;
  for (size_t i = 0;; ++i) {
    const bool is_copy = i >= own.size();
    const Lot& lot = is_copy ? urn.lots[dice.Below(urn.lots.size())] : own[i];
    total += GpusOfLot(lot, classes);
    if (total > target + kRounding) return arrivals;
    const size_t draw = is_copy ? i + 1 - own.size() : 0;
    for (const InputPod* input_pod : lot) {
      arrivals.push_back({.input_pod = input_pod, .is_copy = is_copy, .draw = draw});
    }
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
  CheckArrivals(end * urn.mean_pods);
  timetable.end = end;
  timetable.arrivals.clear();
  for (size_t tick = 0; tick < static_cast<size_t>(end); ++tick) {
    const Lot& lot = urn.lots[dice.Below(urn.lots.size())];
    const double lasts = dice.Exponential(timetable.mean_lifetime);
    for (const InputPod* input_pod : lot) {
      timetable.arrivals.push_back(
          {input_pod, /*is_copy=*/true, static_cast<double>(tick), lasts, tick + 1});
    }
  }
}

}  // namespace

Timetable MakeTimetable(const Inputs& inputs, const PodClasses& classes,
                        const Experiment& experiment, double capacity, double taken) {
  Timetable timetable;
  std::vector<Arrival>& arrivals = timetable.arrivals;
  const auto arrives = [&](const InputPod& input_pod) { return !StaysPut(input_pod, experiment); };
  for (const InputPod& input_pod : inputs.input_pods) {
    if (arrives(input_pod)) arrivals.push_back({&input_pod});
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
      arrivals = FillTo(target, LotsOf(inputs, arrives), FillUrn(inputs, classes), classes, dice);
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
