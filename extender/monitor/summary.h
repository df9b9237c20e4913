// The cluster in totals, for `status`, the metrics and the dashboard. Shares are in whole GPUs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "formats/kubernetes/pod_object.h"
#include "formats/views/cluster_view.h"
#include "policies/fit/reason.h"

namespace slicepack {

struct ModelTotals {
  int gpus = 0;
  int out_of_service = 0;
  int idle = 0;  // In service, with no pod.
  int overbooked = 0;
  double booked = 0;
  // Free, on a card in service that has no room for the median pod of this model's cards.
  double stranded = 0;
  Mib memory_mib = 0;
  Mib booked_memory_mib = 0;

  struct Place {
    Milli share = 0;
    Mib memory_mib = 0;  // What that share books.
    std::string node;
    std::string gpu;
  };
  Place largest;
  std::map<std::string, int> free_slices;  // By profile. A profile with none free is listed too.
};

struct NamespaceTotals {
  int pods = 0;
  int pending = 0;
  double booked = 0;
  Mib booked_memory_mib = 0;
};

struct WaitingPod {
  std::shared_ptr<const Pod> pod;
  int64_t created_s = 0;
  std::string_view reason;  // ReasonName, kNotTried or kOtherReason.
  std::string message;
};

inline constexpr std::string_view kNotTried = "not_tried";
inline constexpr std::string_view kOtherReason = "other";

struct Summary {
  int nodes = 0;  // With GPUs.
  int nodes_with_warnings = 0;
  std::map<std::string, ModelTotals> models;
  std::map<std::string, NamespaceTotals> namespaces;
  std::vector<WaitingPod> pending;  // By falling priority, then age.
};

// Takes the cluster a node at a time, so that the server need not hold its lock for all of them.
class SummaryBuilder {
 public:
  struct Scope {
    std::string ns;                 // Only its pods are listed, and counted by namespace.
    std::vector<ModelName> models;  // Only these cards, if there are any.
  };

  SummaryBuilder() = default;
  explicit SummaryBuilder(Scope scope) : scope_(std::move(scope)) {}

  // Returns the node with the cards that are in scope. With a namespace, those are its pods' cards.
  NodeView AddNode(const NodeState& state);
  // After the nodes.
  void AddPending(const PodObject& object);
  Summary Finish();

 private:
  // What it takes to find a model's stranded share, once its median pod is known.
  struct Sizes {
    std::map<Milli, int> pods;
    std::map<Milli, double> free_by_largest_share;
  };

  void AddKind(const Node& node);
  // Why no kind of node could hold the pod, even if it were empty and open; or kFits.
  Reason MismatchOf(const Pod& pod) const;
  void AddGpu(const Node& node, const Usage& usage, const GpuView& view);
  void AddTenants(GpuView& view, std::vector<std::string>& pods);

  Scope scope_;
  Summary summary_;
  std::map<std::string, Sizes> sizes_;
  std::map<uint64_t, Node> kinds_;  // One node of each, by a hash of its GPUs.
};

// "unknown" for a card of no known model.
std::string ModelLabel(const Gpu& gpu);

// The summary document of docs/monitoring.md. It lists at most `most_pending` pods.
Json SummaryDocument(const Summary& summary, size_t most_pending);

}  // namespace slicepack
