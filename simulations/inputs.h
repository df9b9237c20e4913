// What a simulation starts from, whichever files it came in.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/settings.h"
#include "model/booking.h"
#include "model/budget.h"
#include "model/string_map.h"

namespace slicepack {

// A pod of the input.
struct Job {
  std::shared_ptr<const Pod> pod;  // Its UID is unique among the jobs.
  std::string workload;            // NAMESPACE/NAME of its Deployment, Job or the like, or its own.

  std::string node;  // Where it runs at the start; empty if it is yet to be placed.
  std::vector<Grant> grants;
  int64_t started_s = 0;  // Since 1970, if known.
  bool is_fixed = false;  // A DaemonSet or static pod: it belongs to its node, and never moves.

  double arrives_s = 0;          // Since the first arrival.
  std::optional<double> runs_s;  // Empty if it never ends.
};

struct Inputs {
  Settings settings;
  std::vector<Node> nodes;          // In file order, with distinct names.
  StringMap<double> hourly_prices;  // By node, where known.
  std::vector<Job> jobs;            // In file order.
  std::vector<Budget> budgets;
  std::vector<std::string> warnings;  // What was read but is not modelled, each once.
  std::vector<Job> jobs_as_read;      // Before InputFiles::changes; empty if there were none.
};

struct InputFiles {
  std::string scenario;
  std::vector<std::string> nodes;  // "-" is standard input.
  std::vector<std::string> pods;
  std::vector<std::string> changes;  // Each NAMESPACE/WORKLOAD:KEY=VALUE[,KEY=VALUE...]
};

// With no file at all, reads the built-in scenario. Throws an Error that names the file, the line
// and the cause.
Inputs ReadInputs(const InputFiles& files);

}  // namespace slicepack
