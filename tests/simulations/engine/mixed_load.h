// Seeded replays of small pods and 8-GPU pods, on nodes of 8 GPUs. docs/benchmarks.md has the
// method.
#pragma once

#include <fmt/core.h>

#include <cmath>
#include <memory>
#include <numbers>
#include <random>
#include <vector>

#include "simulations/engine/engine.h"
#include "tests/simulations/input_files.h"

namespace slicepack {

struct MixedLoad {
  int nodes = 16;
  double mean_life_s = 600;  // Of the small pods.
  double large_life_s = 1800;
  bool is_heavy_tailed = false;  // Lognormal with a sigma of 1.5, and otherwise exponential.
  double large_part = 0.1;       // Of the load.
  bool has_fractions = false;    // Small pods take 0.25, 0.5 or 1 GPU, and otherwise 1.
  double lifetimes = 100;        // For how long pods arrive, in those of the small ones.
};

// Pods arrive at random times, until each kind has offered its part of 95% of the cluster.
inline Inputs MakeMixedLoad(const MixedLoad& load, uint64_t seed) {
  Inputs inputs =
      ScenarioOf(fmt::format("{{name: node, count: {}, model: H200, gpus: 8}}", load.nodes),
                 "{name: large, count: 8, cpu: 64}, {name: whole, share: 1, cpu: 8},"
                 "{name: half, share: 0.5, cpu: 4}, {name: quarter, share: 0.25, cpu: 2}");
  const std::vector<InputPod> kinds = std::move(inputs.input_pods);
  inputs.input_pods.clear();
  // The standard fixes this engine's numbers, but not its distributions'.
  std::mt19937_64 engine(seed);
  const auto uniform = [&] { return std::ldexp(static_cast<double>(engine() >> 11) + 0.5, -53); };
  const auto life = [&](double mean_s) {
    constexpr double kSigma = 1.5;
    const double exponential = -std::log(uniform());
    if (!load.is_heavy_tailed) return mean_s * exponential;
    const double normal = std::sqrt(2 * exponential) * std::cos(2 * std::numbers::pi * uniform());
    return mean_s * std::exp(kSigma * normal - kSigma * kSigma / 2);
  };
  const double span_s = load.lifetimes * load.mean_life_s;
  const auto add = [&](const InputPod& kind, double gpus, double part) {
    for (double left = 0.95 * part * 8 * load.nodes * span_s; left > 0;) {
      InputPod& input_pod = inputs.input_pods.emplace_back(kind);
      auto pod = std::make_shared<Pod>(*kind.pod);
      pod->uid = pod->name += fmt::format("-{}", inputs.input_pods.size());
      input_pod.pod = std::move(pod);
      input_pod.arrives_s = span_s * uniform();
      // No pod runs past the span, so that the mean allocation is not that of a long, empty tail.
      input_pod.runs_s = std::min(life(gpus > 1 ? load.large_life_s : load.mean_life_s),
                                  span_s - input_pod.arrives_s);
      left -= gpus * *input_pod.runs_s;
    }
  };
  const double small_part = 1 - load.large_part;
  add(kinds[0], 8, load.large_part);
  add(kinds[1], 1, load.has_fractions ? small_part / 2 : small_part);
  if (load.has_fractions) {
    add(kinds[2], 0.5, small_part / 3);
    add(kinds[3], 0.25, small_part / 6);
  }
  return inputs;
}

// Means over some seeds.
struct MixedFigures {
  double large_p95_s = 0;
  double mean_wait_s = 0;  // Of all pods.
  double allocated_percent = 0;
  double never_started = 0;
};

struct MixedComparison {
  MixedFigures without;
  MixedFigures with;  // The default settings.

  double cut() const { return without.large_p95_s / with.large_p95_s; }
  double points_lost() const { return without.allocated_percent - with.allocated_percent; }
};

inline MixedComparison CompareReserving(const MixedLoad& load, uint64_t first_seed, int seeds) {
  MixedComparison comparison;
  const auto add = [&](const Outcome& outcome, MixedFigures& figures) {
    figures.large_p95_s += outcome.large_waits.value().waits.p95_s / seeds;
    figures.mean_wait_s += outcome.waits.value().mean_s / seeds;
    figures.allocated_percent += outcome.allocated_percent / seeds;
    figures.never_started += outcome.gpu_pods.arrived - outcome.gpu_pods.placed;
  };
  for (int i = 0; i < seeds; ++i) {
    const Inputs inputs = MakeMixedLoad(load, first_seed + i);
    add(Simulate(inputs, {.mode = Mode::kReplay, .reserve_after_s = 0}), comparison.without);
    add(Simulate(inputs, {.mode = Mode::kReplay}), comparison.with);
  }
  return comparison;
}

}  // namespace slicepack
