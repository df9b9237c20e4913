#pragma once

#include <string>

#include "extender/kube/client.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's name.
class App;
}

namespace slicepack {

// How a command finds the cluster and slicepack's settings in it.
struct ClusterFlags {
  kube::ConfigSource source;
  std::string settings = "slicepack-system/slicepack-settings";
};

// --kubeconfig, --context and --settings. `flags` must outlive `command`.
void AddClusterFlags(CLI::App& command, ClusterFlags& flags);

}  // namespace slicepack
