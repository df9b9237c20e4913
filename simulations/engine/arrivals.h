// Which pods come, when and for how long. It does not depend on the policy.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "policies/planning/pod_classes.h"
#include "simulations/engine/experiment.h"
#include "simulations/input/inputs.h"

namespace slicepack {

inline constexpr double kForever = std::numeric_limits<double>::infinity();
inline constexpr size_t kMostArrivals = 5'000'000;

struct Arrival {
  const InputPod* input_pod = nullptr;
  bool is_copy = false;  // A further pod like the input's, which needs a name of its own.
  double at = 0;
  double lasts = kForever;
  // Above 0 for a copy that a load has drawn. The copies of one draw are a gang of their own.
  size_t draw = 0;
};

struct Timetable {
  std::vector<Arrival> arrivals;  // By time.
  std::span<const Event> events;  // In a replay.
  std::vector<int> node_order;    // Indexes into Inputs::nodes. Of tied nodes, the first wins.
  double warm_up = 0;             // Until then, nothing is measured.
  double end = 0;            // Nor after this, when the last pod would end if none had to wait.
  double mean_lifetime = 0;  // In a steady run, whose unit of time is one draw.
};

// Whether the pod is on its node from the start, rather than arriving.
inline bool StaysPut(const InputPod& input_pod, const Experiment& experiment) {
  return !input_pod.node.empty() && (input_pod.is_fixed || !experiment.repack);
}

// `capacity`, and what is `taken` at the start, are in GPUs. Throws Error if the load cannot be
// made.
Timetable MakeTimetable(const Inputs& inputs, const PodClasses& classes,
                        const Experiment& experiment, double capacity, double taken);

}  // namespace slicepack
