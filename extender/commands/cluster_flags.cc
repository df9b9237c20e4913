#include "extender/commands/cluster_flags.h"

#include <CLI/CLI.hpp>

namespace slicepack {

void AddClusterFlags(CLI::App& command, ClusterFlags& flags) {
  command.add_option("--kubeconfig", flags.source.kubeconfig,
                     "Default: $KUBECONFIG, the pod's service account, or ~/.kube/config");
  command.add_option("--context", flags.source.context, "The kubeconfig's context to use");
  command.add_option("--settings", flags.settings, "The optional ConfigMap of settings")
      ->type_name("NS/NAME")
      ->capture_default_str();
}

}  // namespace slicepack
