#pragma once

#include <string>

namespace slicepack {

struct SchedulerConfigOptions {
  std::string url;         // Where `slicepack serve` listens.
  std::string kubeconfig;  // For kube-scheduler; empty inside the cluster.
  std::string scheduler_name = "slicepack";
};

// A KubeSchedulerConfiguration for a second scheduler, as YAML. Throws Error on a bad URL or name.
std::string SchedulerConfig(const SchedulerConfigOptions& options);

}  // namespace slicepack
