#include "extender/status.h"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "extender/cluster_api.h"
#include "formats/discovery.h"
#include "formats/gpu_map.h"
#include "policies/policy.h"

namespace slicepack {
namespace {

// Unreadable settings change only the limits shown, so they do not keep anyone from the map.
Settings FetchSettings(kube::Client& client, const ObjectName& name) {
  const auto warn = [&](const Error& error) {
    spdlog::warn("showing default limits, not those of ConfigMap {}/{}: {}", name.ns, name.name,
                 error.what());
  };
  try {
    Settings settings = ReadSettings(client.Get(fmt::format(
        "/api/v1/namespaces/{}/configmaps/{}", kube::Escape(name.ns), kube::Escape(name.name))));
    // The server refuses all of the settings for this.
    if (!settings.policy.empty()) MakePolicy(settings.policy);
    return settings;
  } catch (const kube::ApiError& error) {
    if (error.status() != 403 && error.status() != 404) throw;
    if (error.status() == 403) warn(error);
  } catch (const Error& error) {
    warn(error);
  }
  return {};
}

}  // namespace

std::string Status(kube::Client& client, const ObjectName& settings, OutputFormat format) {
  const Settings in_force = FetchSettings(client, settings);
  Ledger ledger;
  client.List(kNodesPath,
              [&](const Json& node) { ledger.SetNode(Discover(ReadNodeObject(node), in_force)); });
  client.List(kLivePodsPath, [&](const Json& pod) {
    if (const PodObject object = ReadPodObject(pod); object.holds_room()) {
      ledger.Book(object.ToBooking());
    }
  });
  const std::vector<NodeView> nodes = ViewCluster(ledger);
  return format == OutputFormat::kJson ? DumpJson(ClusterDocument(nodes), 2) + "\n"
                                       : RenderGpuMap(nodes);
}

}  // namespace slicepack
