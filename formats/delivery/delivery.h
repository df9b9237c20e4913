// How the devices that are booked for a pod reach its containers: what NVIDIA's runtime on each
// node must be told, and the annotations that tell it. docs/delivery.md has the rules.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/codec/json.h"
#include "model/booking.h"

namespace slicepack {

inline constexpr std::string_view kVisibleDevicesVariable = "NVIDIA_VISIBLE_DEVICES";
// The classes that the GPU Operator makes, each with a handler of the same name. The last two exist
// only while its CDI is on, and none does in its NRI mode.
inline constexpr std::string_view kNvidiaClass = "nvidia";
inline constexpr std::string_view kCdiClass = "nvidia-cdi";
inline constexpr std::string_view kLegacyClass = "nvidia-legacy";
// The annotations that NVIDIA's NRI plugin reads start with this.
inline constexpr std::string_view kNriDomain = "nvidia.cdi.k8s.io";

// What a pod's annotations hold from admission until its Binding. No runtime resolves it, so a pod
// that is bound by a release which does not replace it fails, and says why.
inline constexpr std::string_view kUnboundDevice =
    "slicepack.io/gpu=bound-by-an-older-slicepack.recreate-this-pod";
// What NVIDIA's NRI plugin is given, and fails on, where a node's UUIDs are not known.
inline constexpr std::string_view kDeviceWithoutUuid =
    "slicepack.io/gpu=nri-needs-uuids.install-the-slicepack-agent";

// What the cluster shows of NVIDIA's runtime. A part is absent if slicepack may not read it.
struct RuntimeSigns {
  using Entry = std::pair<std::string, std::string>;

  // The entry of a RuntimeClass, and that of the Operator's toolkit or device plugin DaemonSet.
  static Entry ReadClass(const Json& runtime_class);
  static Entry ReadDaemonSet(const Json& daemon_set);

  std::optional<Labels> handlers;  // By class.
  std::optional<Labels> modes;     // Of the toolkit, by DaemonSet. The device plugin's is empty.

  bool Has(std::string_view name) const { return handlers && handlers->contains(name); }
  // A class that is not known is presumed to be named after its handler.
  std::string_view HandlerOf(std::string_view name) const;
  // Whether the Operator's toolkit, on the nodes that are labelled for it, is in mode cdi. The
  // class and the label are also there where it is in another mode, or is left to the host.
  bool ImplyCdi() const;
  // Whether the Operator's toolkit, on the nodes that have it, can only be in NRI mode.
  bool ImplyNri() const { return handlers && !Has(kNvidiaClass) && !Has(kCdiClass); }
};

// How a pod is set up to receive its devices.
struct Receiver {
  std::string runtime_class;
  // The containers whose NVIDIA_VISIBLE_DEVICES reads one of slicepack's annotations.
  std::vector<std::string> containers;
  bool reads_plain_ids = false;  // Some read slicepack.io/devices, which has no other form.
  bool has_nri_annotation = false;
};

Receiver ReadReceiver(const Json& pod);
// Returns the fieldPath with which a variable reads the annotation `key` of its pod.
std::string AnnotationFieldPath(std::string_view key);

// "auto", "cdi" or "plain", in any letter case. Throws Error.
DeviceNames ParseDeviceNames(std::string_view text);
std::string_view NameOf(DeviceNames names);

// The form for a pod of `runtime_class` on `node`. Never kAuto.
DeviceNames ChooseDeviceNames(const Node& node, std::string_view runtime_class,
                              const RuntimeSigns& signs);

// Whether such a pod may depend on NVIDIA's NRI plugin there, and so is given its annotation.
bool MayUseNri(const Node& node, std::string_view runtime_class, const RuntimeSigns& signs);

// The annotation for one container. Absent if its name is too long for a key.
std::optional<std::string> NriAnnotationKey(std::string_view container);

struct Handover {
  Labels annotations;   // For the Binding, beside those of formats/kubernetes/allocation.h.
  std::string warning;  // Why the pod is not expected to start; usually empty.
};

// Works out the annotations that hand `grants`, which are on `node`, to `pod`.
Handover PrepareHandover(const Node& node, const Pod& pod, const std::vector<Grant>& grants,
                         const Receiver& receiver, const RuntimeSigns& signs);

}  // namespace slicepack
