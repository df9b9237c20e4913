// Each pod's GPU memory in use beside its grant, for Prometheus. docs/monitoring.md lists the
// series.
#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

#include "extender/agent/driver.h"
#include "extender/kube/reflector.h"
#include "formats/kubernetes/pod_object.h"
#include "model/util/string_map.h"

namespace slicepack::agent {

// The UID of the pod that a /proc/PID/cgroup places its process in, or "".
std::string PodUidInCgroups(std::string_view text);

// Thread-safe.
class UsageMeter {
 public:
  // `proc` must show the host's processes.
  UsageMeter(std::string node, std::filesystem::path proc)
      : node_(std::move(node)), proc_(std::move(proc)) {}

  // Returns the callbacks for a reflector of the node's pods, which must not outlive this.
  kube::ReflectorCallbacks PodCallbacks();
  // Replaces what is known of the devices. `inventory` gives the indexes that pods may name.
  void Record(const std::vector<DeviceUse>& devices, const Inventory& inventory);

  // Returns the metrics in Prometheus's text format.
  std::string Render() const;

 private:
  struct Reading {
    DeviceUse device;
    std::string index;                // The card's index; empty for a slice.
    StringMap<int64_t> bytes_by_pod;  // By UID; "" for processes outside any pod.
  };

  const std::string node_;
  const std::filesystem::path proc_;
  mutable std::mutex mutex_;
  std::vector<Reading> readings_;
  StringMap<PodObject> pods_;  // By UID.
  StringSet unlisted_;
};

}  // namespace slicepack::agent
