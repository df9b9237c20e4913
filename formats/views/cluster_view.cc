#include "formats/views/cluster_view.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>
#include <utility>

#include "model/availability.h"

namespace slicepack {
namespace {

std::vector<DeviceView> ViewDevices(const NodeState& state) {
  const Node& node = state.node;
  std::vector<DeviceView> devices;
  for (const Device& device : node.devices) {
    const Pool& pool = node.pools[device.pool];
    devices.push_back({.device = device, .sharing = pool.sharing, .replicas = pool.replicas});
  }
  std::vector<const Booking*> bookings = state.bookings;
  std::erase_if(bookings, [](const Booking* booking) { return !booking->is_firm(); });
  std::ranges::sort(bookings, {}, [](const Booking* booking) {
    return std::tie(booking->pod->ns, booking->pod->name, booking->pod->uid);
  });

  std::vector<int> units_dealt(node.pools.size());
  for (const Booking* booking : bookings) {
    std::vector<DeviceLoad> loads = CertainLoads(node, *booking);
    const size_t certain = loads.size();
    for (const PluginRequest& request : booking->pod->gpu.plugin) {
      const int pool = node.FindPool(request.resource);
      if (pool < 0 || node.pools[pool].is_certain()) continue;
      AppendPresumedLoads(node, node.pools[pool], units_dealt[pool], request.units, loads);
      units_dealt[pool] += request.units;
    }
    for (size_t i = 0; i < loads.size(); ++i) {
      DeviceView& view = devices[loads[i].device];
      view.used.Add(loads[i].load);
      view.tenants.push_back({booking->pod->FullName(), loads[i].load,
                              i >= certain || booking->is_stray(), booking->leaves_s != 0});
    }
  }
  const Usage firm = state.FirmUsage();
  for (int i = 0; i < std::ssize(devices); ++i) devices[i].overbooked = firm.IsOverbooked(node, i);
  return devices;
}

// Where the plugin withholds cards and does not say which, the last idle ones are presumed.
void MarkTrouble(const Node& node, NodeView& view) {
  view.trouble = TroubleOf(node);
  for (GpuView& gpu : view.gpus) {
    gpu.trouble = TroubleOf(gpu.gpu);
    if (gpu.trouble.empty() && gpu.devices.empty()) gpu.trouble = "not advertised";
  }
  for (const Pool& pool : node.pools) {
    if (node.pinning != Pinning::kUnnamedBadCard || node.devices[pool.devices[0]].is_mig())
      continue;
    int withheld = static_cast<int>(pool.devices.size()) - pool.allocatable / pool.replicas;
    for (auto it = pool.devices.rbegin(); it != pool.devices.rend() && withheld > 0; ++it) {
      GpuView& gpu = view.gpus[node.devices[*it].gpu];
      if (gpu.Used().clients > 0) continue;
      if (gpu.trouble.empty()) gpu.trouble = "presumed unhealthy";
      --withheld;
    }
  }
  for (GpuView& gpu : view.gpus) gpu.in_service = view.trouble.empty() && gpu.trouble.empty();
}

const char* SharingName(Sharing sharing) {
  if (sharing == Sharing::kNone) return "none";
  return sharing == Sharing::kMps ? "mps" : "time-slicing";
}

Json SliceDocument(const DeviceView& slice) {
  Json pods = Json::array();
  for (const Tenant& tenant : slice.tenants) pods.push_back(tenant.pod);
  return {{"id", slice.device.id},
          {"profile", slice.device.profile},
          {"memoryMiB", slice.device.usable_mib},
          {"replicas", slice.replicas},
          {"maxClients", slice.device.max_clients},
          {"usedClients", slice.used.clients},
          {"usedMilli", slice.used.milli},
          {"usedMemoryMiB", slice.used.memory_mib},
          {"pods", std::move(pods)}};
}

Json GpuDocument(const GpuView& view) {
  Sharing sharing = Sharing::kNone;
  int replicas = 1;
  int max_clients = 0;
  Mib usable_mib = 0;
  bool presumed = false;
  std::set<std::string> pods;
  Json slices = Json::array();
  for (const DeviceView& device : view.devices) {
    sharing = std::max(sharing, device.sharing);
    replicas = std::max(replicas, device.replicas);
    max_clients += device.device.is_mig() ? device.replicas : device.device.max_clients;
    usable_mib += device.device.usable_mib;
    for (const Tenant& tenant : device.tenants) {
      pods.insert(tenant.pod);
      presumed |= tenant.presumed;
    }
    if (device.device.is_mig()) slices.push_back(SliceDocument(device));
  }
  const Load used = view.Used();
  return {{"id", view.gpu.id},
          {"model", view.gpu.model},
          {"memoryMiB", view.gpu.memory_mib},
          {"usableMemoryMiB", usable_mib},
          {"sharing", SharingName(sharing)},
          {"replicas", replicas},
          {"maxClients", max_clients},
          {"healthy", view.gpu.healthy},
          {"cordoned", view.gpu.cordoned},
          {"inService", view.in_service},
          {"usedClients", used.clients},
          {"usedMilli", used.milli},
          {"usedMemoryMiB", used.memory_mib},
          {"pods", pods},
          {"podsPresumed", presumed},
          {"migSlices", std::move(slices)}};
}

}  // namespace

Load GpuView::Used() const {
  Load sum;
  int64_t millionths = 0;
  Milli parts = 0;
  for (const DeviceView& view : devices) {
    sum.Add(view.used);
    millionths += int64_t{view.used.milli} * view.device.part_of_gpu;
    parts += view.device.part_of_gpu;
  }
  // Each slice's part is rounded down, so those of a whole card may fall a little short.
  const bool are_whole = parts + std::ssize(devices) > kWholeGpu;
  sum.milli = static_cast<Milli>(millionths / (are_whole ? parts : kWholeGpu));
  return sum;
}

NodeView ViewNode(const NodeState& state) {
  const Node& node = state.node;
  NodeView view{.name = node.name,
                .pinnable = node.pinning == Pinning::kAllowed,
                .cordoned = node.cordoned,
                .warnings = node.warnings};
  for (std::string& warning : BookingWarnings(state)) view.warnings.push_back(std::move(warning));
  for (const Gpu& gpu : node.gpus) view.gpus.push_back({gpu});
  for (DeviceView& device : ViewDevices(state)) {
    view.gpus[device.device.gpu].devices.push_back(std::move(device));
  }
  MarkTrouble(node, view);
  return view;
}

std::vector<NodeView> ViewCluster(const Ledger& ledger) {
  std::vector<NodeView> nodes;
  for (const NodeState* state : ledger.Nodes()) nodes.push_back(ViewNode(*state));
  return nodes;
}

Json NodeDocument(const NodeView& node) {
  Json gpus = Json::array();
  for (const GpuView& gpu : node.gpus) gpus.push_back(GpuDocument(gpu));
  return {{"name", node.name},
          {"pinnable", node.pinnable},
          {"cordoned", node.cordoned},
          {"warnings", node.warnings},
          {"gpus", std::move(gpus)}};
}

Json ClusterDocument(const std::vector<NodeView>& nodes) {
  Json documents = Json::array();
  for (const NodeView& node : nodes) documents.push_back(NodeDocument(node));
  return {{"version", 1}, {"nodes", std::move(documents)}};
}

}  // namespace slicepack
