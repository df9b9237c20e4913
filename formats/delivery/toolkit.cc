#include "formats/delivery/toolkit.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "model/util/text.h"

namespace slicepack {

bool Toolkit::Is(const Json& daemon_set) {
  return StringAt(ObjectAt(ObjectAt(daemon_set, "metadata"), "labels"), "app") ==
         "nvidia-container-toolkit-daemonset";
}

Toolkit::Toolkit(const Json& daemon_set) {
  const Json& metadata = ObjectAt(daemon_set, "metadata");
  subject =
      fmt::format("DaemonSet {}/{}", StringAt(metadata, "namespace"), StringAt(metadata, "name"));
  const Json& spec = ObjectAt(ObjectAt(ObjectAt(daemon_set, "spec"), "template"), "spec");
  node_selector = TextMapAt(spec, "nodeSelector");
  Labels env;
  for (const Json& container : ArrayAt(spec, "containers")) {
    const std::string& image = StringAt(container, "image");
    const std::string name = image.substr(0, image.find('@'));
    if (tag.empty()) tag = name.substr(name.rfind(':') + 1);
    for (const Json& variable : ArrayAt(container, "env")) {
      env[StringAt(variable, "name")] = Lowercase(StringAt(variable, "value"));
    }
  }
  const auto is_off = [&](const char* name) { return env[name] == "false" || env[name] == "0"; };
  mode =
      env["NVIDIA_CONTAINER_RUNTIME_MODE"].empty() ? "auto" : env["NVIDIA_CONTAINER_RUNTIME_MODE"];
  const std::string& kind = env["NVIDIA_CONTAINER_RUNTIME_MODES_CDI_DEFAULT_KIND"];
  has_management_kind = kind.empty() || kind == "management.nvidia.com/gpu";
  is_default_runtime =
      !is_off("NVIDIA_RUNTIME_SET_AS_DEFAULT") && !is_off("CONTAINERD_SET_AS_DEFAULT");
  accepts_variable = !is_off("ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED");
  is_nri = env["ENABLE_NRI_PLUGIN"] == "true" || env["ENABLE_NRI_PLUGIN"] == "1";
  is_hook = !is_nri && env["RUNTIME"] == "crio" && env["CRIO_CONFIG_MODE"] != "config";
}

bool Toolkit::RunsOn(const Node& node) const {
  return std::ranges::includes(node.labels, node_selector);
}

bool Toolkit::IsOlderThan(int major, int minor) const {
  const std::vector<std::string> parts = Split(tag, "v.-");
  if (parts.size() < 2) return false;
  const auto own_major = ParseInteger(parts[0]);
  const auto own_minor = ParseInteger(parts[1]);
  return own_major && own_minor &&
         std::pair(*own_major, *own_minor) < std::pair<int64_t, int64_t>(major, minor);
}

}  // namespace slicepack
