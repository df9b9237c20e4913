// What a simulation starts from, whichever files it came in.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/settings/settings.h"
#include "model/booking.h"
#include "model/kubernetes/disruption_budget.h"
#include "model/util/string_map.h"
#include "simulations/input/event.h"
#include "simulations/input/node_template.h"

namespace slicepack {

// A pod of the input.
struct InputPod {
  // What a pod of a dump says against evicting it; of several, the last here.
  enum class Caveat {
    kNone,
    kUnchecked,          // It has a requirement that is not modelled, so it might fit nowhere else.
    kLocalData,          // It would lose what it keeps on its node.
    kUnknownController,  // Which may take an eviction for a failure, and make no other pod.
    kNoRetry,            // Its Job would fail.
    kOptedOut,           // Of an autoscaler's evictions.
    kLeaving,            // It is being deleted.
  };

  std::shared_ptr<const Pod> pod;  // Its UID is unique among the jobs.
  std::string workload;            // NAMESPACE/NAME of its Deployment, Job or the like, or its own.

  std::string node;  // Where it runs at the start; empty if it is yet to be placed.
  std::vector<Grant> grants;
  int64_t started_s = 0;  // Since 1970, if known.
  bool is_fixed = false;  // A DaemonSet or static pod: it belongs to its node, and never moves.
  Caveat caveat = Caveat::kNone;
  bool is_batch = false;  // A Kubernetes Job's: each eviction uses up one of its retries.

  double arrives_s = 0;          // Since the first arrival.
  std::optional<double> runs_s;  // Empty if it never ends.
};

// A term of some pod's required anti-affinity. It also keeps the pods that it selects away.
struct Repulsion {
  std::string ns;  // Empty for any.
  std::vector<Requirement> selector;
};

struct Inputs {
  Settings settings;
  std::vector<Node> nodes;           // In file order, with distinct names.
  StringMap<double> hourly_prices;   // By node, where known.
  std::vector<InputPod> input_pods;  // In file order.
  std::vector<DisruptionBudget>
      budgets;  // `allowed` is the cluster's own figure, or -1 if it gave none.
  std::map<std::string, Repulsion> repulsions;  // By their text.
  StringSet lasting_nodes;                      // Those that are marked for autoscalers to keep.
  std::vector<std::string> warnings;            // What was read but is not modelled, each once.
  std::vector<InputPod>
      input_pods_as_read;  // Before InputFiles::changes; empty if there were none.

  std::vector<NodeTemplate> node_types;
  std::vector<Event> events;      // By time.
  std::vector<Node> later_nodes;  // Those that events add.

  // Of `nodes` and then `later_nodes`.
  int NodeCount() const { return static_cast<int>(nodes.size() + later_nodes.size()); }
  const Node& NodeAt(size_t index) const {
    return index < nodes.size() ? nodes[index] : later_nodes[index - nodes.size()];
  }
};

struct InputFiles {
  std::string scenario;
  std::vector<std::string> nodes;  // "-" is standard input.
  std::vector<std::string> pods;
  std::vector<std::string> changes;  // Each NAMESPACE/WORKLOAD:KEY=VALUE[,KEY=VALUE...]
  std::vector<std::string> prices;   // Each NAME=PRICE.
  // The scenario's pools give node types and no nodes, and its events are left out.
  bool pools_are_types = false;
};

// With no file at all, reads the built-in scenario. Throws an Error that names the file, the line
// and the cause.
Inputs ReadInputs(const InputFiles& files);

}  // namespace slicepack
