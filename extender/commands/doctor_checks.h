// The checks of `slicepack doctor`. They only read, and make dry runs. Each throws kube::ApiError.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "extender/cluster_api.h"
#include "extender/commands/doctor_findings.h"
#include "formats/settings.h"

namespace slicepack::doctor {

// What the checks share. It starts as the chart's defaults, and each check fills in what it reads.
struct Installation {
  ObjectName settings_name;
  std::string probe_namespace;  // Where the dry run of a pod goes.

  bool was_found = false;  // The Deployment or DaemonSet; otherwise slicepack is run by hand.
  bool has_own_scheduler = true;
  std::string account = "slicepack";
  std::string scheduler_name = "slicepack";
  std::string scheduler_image;
  ObjectName lease = {"kube-system", "slicepack"};
  std::string runtime_class = "nvidia";  // Empty for none.
  bool delivers_variable = true;
  bool preempts = true;

  Settings settings;
  bool has_webhook = false;
  std::string runtime_handler;       // That of the runtime class.
  bool needs_runtime_class = false;  // NVIDIA's runtime is known not to be the nodes' default.
};

// Whether a container of the pod takes NVIDIA_VISIBLE_DEVICES from the annotation that slicepack
// writes.
bool ReadsItsDevices(const Json& pod);

// In the order in which they must run.
void CheckWorkload(kube::Client& client, Installation& install, Findings& findings);
void CheckSettings(kube::Client& client, Installation& install, Findings& findings);
void CheckScheduler(kube::Client& client, Installation& install, Findings& findings);
void CheckRights(kube::Client& client, Installation& install, Findings& findings);
void CheckWebhook(kube::Client& client, Installation& install, Findings& findings);
void CheckRuntime(kube::Client& client, Installation& install, Findings& findings);
// The checks "nodes", "pods" and "pools".
void CheckNodesAndPods(kube::Client& client, Installation& install, Findings& findings);

// Throws Error if `config` is no KubeSchedulerConfiguration.
void CheckSchedulerConfig(const Json& config, const std::string& subject,
                          const Installation& install, Findings& findings);

}  // namespace slicepack::doctor
