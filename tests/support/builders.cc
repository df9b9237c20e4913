#include "tests/support/builders.h"

#include <utility>

namespace slicepack {
namespace {

template <typename Builder, typename Change>
Builder With(Builder builder, const Change& change) {
  change(builder);
  return builder;
}

}  // namespace

PodBuilder::PodBuilder(GpuRequest request) : pod_{{.ns = "default", .gpu = std::move(request)}} {
  static int made = 0;
  pod_.uid = pod_.name = "pod-" + std::to_string(++made);
}

PodBuilder PodBuilder::Named(const std::string& name, const std::string& ns) const {
  return With(*this, [&](auto& pod) {
    pod->uid = pod->name = name;
    pod->ns = ns;
  });
}

PodBuilder PodBuilder::Share(Milli share) const {
  return With(*this, [&](auto& pod) { pod->gpu.share = share; });
}

PodBuilder PodBuilder::Memory(Mib memory_mib) const {
  return With(*this, [&](auto& pod) { pod->gpu.memory_mib = memory_mib; });
}

PodBuilder PodBuilder::Count(int count) const {
  return With(*this, [&](auto& pod) { pod->gpu.count = count; });
}

PodBuilder PodBuilder::Models(const std::vector<std::string>& models) const {
  return With(*this, [&](auto& pod) {
    for (const std::string& model : models) pod->gpu.models.emplace_back(model);
  });
}

PodBuilder PodBuilder::Separate(const std::string& group) const {
  return With(*this, [&](auto& pod) { pod->gpu.separate = group; });
}

PodBuilder PodBuilder::Cores(int cores) const {
  return With(*this, [&](auto& pod) { pod->resources.cpu_milli = int64_t{1000} * cores; });
}

PodBuilder PodBuilder::Priority(int priority) const {
  return With(*this, [&](auto& pod) { pod->priority = priority; });
}

PodBuilder PodBuilder::Polite() const {
  return With(*this, [&](auto& pod) { pod->may_preempt = false; });
}

PodBuilder PodBuilder::Labelled(const Labels& labels) const {
  return With(*this, [&](auto& pod) { pod->labels = PackedLabels(labels); });
}

PodBuilder PodBuilder::Tolerating(const Toleration& toleration) const {
  return With(*this, [&](auto& pod) { pod->tolerations.Append(toleration); });
}

PodBuilder Share(Milli share) { return PodBuilder({.count = 1, .share = share}); }
PodBuilder Memory(Mib memory_mib) { return PodBuilder({.count = 1, .memory_mib = memory_mib}); }
PodBuilder WholeGpus(int count) { return Share(kWholeGpu).Count(count); }
PodBuilder NoGpu() { return PodBuilder(); }

PodBuilder Units(int units, const std::string& resource) {
  return PodBuilder({.plugin = {{resource, units, units}}});
}

NodeBuilder::NodeBuilder(int gpus, const std::string& model, Mib memory_mib)
    : node_{.name = "n1",
            .allocatable = {.cpu_milli = 64000, .memory_bytes = int64_t{256} << 30, .pods = 110}} {
  if (gpus == 0) return;
  node_.pinning = Pinning::kAllowed;
  node_.pools.push_back({.resource = "nvidia.com/gpu", .allocatable = gpus});
  for (int i = 0; i < gpus; ++i) {
    const std::string id = std::to_string(i);
    node_.gpus.push_back({id, model, ModelName(model), memory_mib});
    node_.AddDevice({.id = id, .gpu = i, .usable_mib = memory_mib, .max_clients = 48});
  }
}

NodeBuilder NodeBuilder::Named(const std::string& name) const {
  return With(*this, [&](auto& node) { node->name = name; });
}

NodeBuilder NodeBuilder::Shared(int replicas, Sharing sharing) const {
  return With(*this, [&](auto& node) {
    node->pools[0].sharing = sharing;
    node->pools[0].replicas = replicas;
    node->pools[0].allocatable *= replicas;
    node->pools[0].devices.clear();
    for (Device& device : std::exchange(node->devices, {})) {
      device.max_clients = replicas;
      node->AddDevice(device);
    }
  });
}

NodeBuilder NodeBuilder::Cores(int cores) const {
  return With(*this, [&](auto& node) { node->allocatable.cpu_milli = int64_t{1000} * cores; });
}

NodeBuilder NodeBuilder::Tainted(const Taint& taint) const {
  return With(*this, [&](auto& node) { node->taints.push_back(taint); });
}

NodeBuilder NodeBuilder::Sliced(int slices, const std::string& profile) const {
  return With(*this, [&](auto& node) {
    const int gpus = static_cast<int>(node->gpus.size());
    node->pinning = Pinning::kMig;
    node->devices.clear();
    node->pools = {{.resource = "nvidia.com/mig-" + profile, .allocatable = gpus * slices}};
    for (int i = 0; i < gpus * slices; ++i) {
      node->AddDevice({.id = std::to_string(i / slices) + ":" + std::to_string(i % slices),
                       .gpu = i / slices,
                       .profile = profile,
                       .part_of_gpu = kWholeGpu / slices,
                       .usable_mib = node->gpus[0].memory_mib / slices,
                       .max_clients = 48});
    }
  });
}

NodeBuilder NodeBuilder::Using(int gpu, const PodBuilder& pinned) const {
  NodeBuilder next = *this;
  next.bookings_.push_back(
      MakeBooking(pinned, node_, {{gpu, pinned->gpu.PinnedLoad(node_.devices[gpu])}}));
  return next;
}

NodeBuilder NodeBuilder::Running(const PodBuilder& pod) const {
  NodeBuilder next = *this;
  next.bookings_.push_back({.pod = pod, .node = node_.name});
  return next;
}

Usage NodeBuilder::usage() const {
  Usage usage(node_);
  for (const Booking& booking : bookings_) usage.Add(node_, booking);
  return usage;
}

const NodeState& NodeBuilder::AddTo(Ledger& ledger) const {
  ledger.SetNode(node_);
  for (Booking booking : bookings_) {
    booking.node = node_.name;
    ledger.Book(booking);
  }
  return *ledger.FindNode(node_.name);
}

NodeBuilder NodeWith(int gpus, const std::string& model, Mib memory_mib) {
  return {gpus, model, memory_mib};
}

}  // namespace slicepack
