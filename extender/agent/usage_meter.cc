#include "extender/agent/usage_meter.h"

#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <sstream>
#include <utility>

namespace slicepack::agent {
namespace {

// The memory that the pod should keep to on a device: 0 on one that is not its own. Empty if it has
// promised nothing, as when the kubelet chose for it.
std::optional<int64_t> GrantedBytes(const PodObject& object, const Grant* grant) {
  const GpuRequest& request = object.pod->gpu;
  if (request.is_plugin() && !request.states_amount()) return std::nullopt;
  if (grant != nullptr) {
    return grant->memory_mib > 0 ? std::optional(grant->memory_mib * kBytesPerMib) : std::nullopt;
  }
  // NVIDIA's own daemons open every card.
  if (request.is_plugin() || (object.pod->belongs_to_node && !request.is_pinned())) return {};
  return 0;
}

}  // namespace

// The kubelet's groups are .../pod<UID>/... or, under systemd, ...-pod<UID with _>.slice/...
std::string PodUidInCgroups(std::string_view text) {
  constexpr size_t kUidSize = 36;
  for (size_t at = text.find("pod"); at != std::string_view::npos; at = text.find("pod", at + 1)) {
    std::string uid(text.substr(at + 3, kUidSize));
    std::ranges::replace(uid, '_', '-');
    if (uid.size() == kUidSize && uid.find_first_not_of("0123456789abcdef-") == std::string::npos) {
      return uid;
    }
  }
  return "";
}

kube::ReflectorCallbacks UsageMeter::PodCallbacks() {
  return {.on_list_begin =
              [this] {
                const std::lock_guard lock(mutex_);
                for (const auto& [uid, object] : pods_) unlisted_.insert(uid);
              },
          .on_change =
              [this](const Json& object) {
                const PodObject pod = ReadPodObject(object);
                const std::lock_guard lock(mutex_);
                unlisted_.erase(pod.pod->uid);
                pods_[pod.pod->uid] = pod;
              },
          .on_delete =
              [this](const Json& object) {
                const std::lock_guard lock(mutex_);
                pods_.erase(StringAt(ObjectAt(object, "metadata"), "uid"));
              },
          .on_list_end =
              [this](const std::string&) {
                const std::lock_guard lock(mutex_);
                for (const std::string& uid : std::exchange(unlisted_, {})) pods_.erase(uid);
              }};
}

void UsageMeter::Record(const std::vector<DeviceUse>& devices, const Inventory& inventory) {
  std::vector<Reading> readings;
  for (const DeviceUse& device : devices) {
    Reading& reading = readings.emplace_back(Reading{device});
    const auto card = std::ranges::find(inventory.cards, device.uuid, &Inventory::Card::uuid);
    if (card != inventory.cards.end()) reading.index = std::to_string(card->index);
    for (const auto& [pid, bytes] : device.bytes_by_pid) {
      std::ostringstream groups;
      groups << std::ifstream(proc_ / std::to_string(pid) / "cgroup").rdbuf();
      reading.bytes_by_pod[PodUidInCgroups(groups.str())] += bytes;
    }
  }
  const std::lock_guard lock(mutex_);
  readings_ = std::move(readings);
}

std::string UsageMeter::Render() const {
  prometheus::Registry registry;
  const auto family = [&](const char* name, const char* help) -> auto& {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
  };
  auto& info = family("slicepack_pod_gpu_info", "1 for each GPU that a pod is granted or uses");
  auto& used = family("slicepack_pod_gpu_memory_used_bytes", "What the pod's processes hold");
  auto& granted = family("slicepack_pod_gpu_memory_granted_bytes", "What is booked for the pod");
  auto& others = family("slicepack_gpu_memory_unattributed_bytes", "Held outside any known pod");

  const std::lock_guard lock(mutex_);
  for (const Reading& reading : readings_) {
    const DeviceUse& device = reading.device;
    // The names are dcgm-exporter's, so that a query can join on them.
    prometheus::Labels of_device = {{"node", node_}, {"UUID", device.card_uuid}};
    if (device.uuid != device.card_uuid) of_device["slice"] = device.uuid;
    if (device.instance) of_device["GPU_I_ID"] = std::to_string(*device.instance);
    int64_t unattributed = 0;
    for (const auto& [uid, bytes] : reading.bytes_by_pod) {
      if (!pods_.contains(uid)) unattributed += bytes;
    }
    if (device.is_measured) others.Add(of_device).Set(static_cast<double>(unattributed));

    for (const auto& [uid, object] : pods_) {
      const auto grant = std::ranges::find_if(object.grants, [&](const Grant& one) {
        return one.device == device.uuid || (!reading.index.empty() && one.device == reading.index);
      });
      const bool is_granted = grant != object.grants.end();
      const auto held = reading.bytes_by_pod.find(uid);
      const bool holds = held != reading.bytes_by_pod.end();
      if (!is_granted && !holds) continue;
      prometheus::Labels labels = of_device;
      labels.insert({{"namespace", object.pod->ns}, {"pod", object.pod->name}});
      info.Add(labels).Set(1);
      if (device.is_measured) used.Add(labels).Set(holds ? static_cast<double>(held->second) : 0);
      if (const auto bytes = GrantedBytes(object, is_granted ? &*grant : nullptr)) {
        granted.Add(labels).Set(static_cast<double>(*bytes));
      }
    }
  }
  return prometheus::TextSerializer().Serialize(registry.Collect());
}

}  // namespace slicepack::agent
