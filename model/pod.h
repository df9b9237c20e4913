#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/kubernetes/node_selector.h"
#include "model/kubernetes/resources.h"
#include "model/kubernetes/taint.h"
#include "model/request.h"

namespace slicepack {

// The least priority of system-cluster-critical and system-node-critical, and more than any other
// PriorityClass may have.
inline constexpr int32_t kSystemPriority = 2'000'000'000;

// Labels in one string, for the many that are kept and seldom read.
class PackedLabels {
 public:
  PackedLabels() = default;
  explicit PackedLabels(const Labels& labels);
  Labels Unpack() const;

  bool operator==(const PackedLabels&) const = default;

 private:
  std::string text_;
};

// The part of a pod that still matters once it is on a node. The server keeps no more than this of
// its bound pods, to save memory, so a PodCore cannot be asked where it would fit.
struct PodCore {
  std::string uid;
  std::string ns;
  std::string name;
  int32_t priority = 0;
  bool belongs_to_node = false;  // A DaemonSet's or a static pod.
  bool has_controller = false;   // Something will make another if this one is evicted.
  int32_t grace_s = 30;          // How long it may take to stop.
  PackedLabels labels;
  Resources resources{.pods = 1};
  GpuRequest gpu;
  // Why the GPU request cannot be read, for the pod's owner. Such a pod fits nowhere.
  std::string request_error;

  bool is_system() const { return priority >= kSystemPriority; }
  // A pod without GPUs is kube-scheduler's business alone.
  bool concerns_gpus() const { return gpu.wants_gpu() || !request_error.empty(); }
  std::string FullName() const { return ns + "/" + name; }
  bool operator==(const PodCore&) const = default;
};

// A whole pod, with all that placing it takes.
struct Pod : PodCore {
  bool may_preempt = true;
  std::vector<Toleration> tolerations;
  NodeSelector node_selector;
  // The label selectors of its required pod affinity. Evicting such pods could keep it out.
  std::vector<std::vector<Requirement>> companions;

  bool operator==(const Pod&) const = default;
};

}  // namespace slicepack
