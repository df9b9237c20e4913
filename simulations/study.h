#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "simulations/engine/engine.h"

namespace slicepack {

// In the place of a policy's name: a whole GPU a pod (simulations/engine/no_sharing.h), by best
// fit.
inline constexpr std::string_view kNoSharing = "no-sharing";

// The same experiment under several policies, each with the same seeds.
struct Study {
  struct Series {
    std::string policy;
    std::vector<Outcome> runs;  // By seed. Only the first keeps its details and its lists of names.
  };
  // What every run starts from. DaemonSet and static pods are not counted.
  struct Start {
    int nodes = 0;
    std::map<std::string, int> gpus_by_model;
    int running_pods = 0;
    int pending_pods = 0;
  };

  std::string command;  // For a shell, to repeat the study. RunStudy leaves it empty.
  Start start;
  std::vector<Series> series;
  std::optional<ClusterTotals> before;  // The cluster as it was read, if any pod ran in it.
  std::vector<std::string> warnings;
};

// The seeds count up from the experiment's. Runs on all cores. Throws Error.
Study RunStudy(const Inputs& inputs, const Experiment& experiment,
               const std::vector<std::string>& policies, int seeds, const Progress& progress = {});

}  // namespace slicepack
