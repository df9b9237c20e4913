#include "extender/scheduler_config.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "extender/object_name.h"
#include "formats/json.h"
#include "formats/names.h"
#include "model/error.h"
#include "model/text.h"

namespace slicepack {

namespace embedded {
std::string_view SchedulerConfigTemplate();
}

namespace {

// The name is also that of the scheduler's Lease.
void CheckName(const std::string& name) {
  if (!IsObjectName(name)) {
    throw Error(fmt::format("--scheduler-name is {}; use lower-case letters, digits, - and .",
                            Quoted(name)));
  }
  if (name == "default-scheduler" || name == "kube-scheduler") {
    throw Error(fmt::format("--scheduler-name {} belongs to the cluster's own scheduler", name));
  }
}

}  // namespace

std::string SchedulerConfig(const SchedulerConfigOptions& options) {
  CheckName(options.scheduler_name);
  const std::string url = options.url.substr(0, options.url.find_last_not_of('/') + 1);
  if (!url.starts_with("http://") && !url.starts_with("https://")) {
    throw Error(
        fmt::format("--url is {}; write one such as http://127.0.0.1:8888", Quoted(options.url)));
  }
  // A JSON string is a YAML string.
  return fmt::format(
      fmt::runtime(embedded::SchedulerConfigTemplate()), fmt::arg("url", DumpJson(url)),
      fmt::arg("name", DumpJson(options.scheduler_name)),
      fmt::arg("quota_resource", names::kQuotaResource),
      fmt::arg("kubeconfig", options.kubeconfig.empty()
                                 ? ""
                                 : "\n  kubeconfig: " + DumpJson(options.kubeconfig)));
}

}  // namespace slicepack
