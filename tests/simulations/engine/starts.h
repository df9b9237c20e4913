// When the pods of a replay start.
#pragma once

#include <algorithm>
#include <string>

#include "simulations/engine/engine.h"
#include "tests/simulations/input_files.h"

namespace slicepack {

// The arguments are those of ScenarioText.
inline Outcome ReplayOf(const std::string& nodes, const std::string& workloads,
                        const std::string& events = "") {
  return Simulate(ScenarioOf(nodes, workloads, events),
                  {.policy = "best-fit", .mode = Mode::kReplay, .keep_details = true});
}

// The longest of a pod in the namespace "default". It is -1 if the pod is left without a place.
inline double WaitOf(const Outcome& outcome, const std::string& name) {
  const std::string pod = "default/" + name;
  if (std::ranges::count(outcome.dropped, pod, &Outcome::Dropped::pod) > 0) return -1;
  const auto found = std::ranges::find(outcome.delayed, pod, &Outcome::Delayed::pod);
  return found == outcome.delayed.end() ? 0 : found->waited_s;
}

}  // namespace slicepack
