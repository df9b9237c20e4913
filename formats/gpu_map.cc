#include "formats/gpu_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "formats/quantity.h"
#include "formats/table.h"

namespace slicepack {
namespace {

std::string Percent(Milli milli) { return fmt::format("{:g}%", milli / 10.0); }

// Empty only when nothing is used, and full only when everything is.
std::string Bar(Milli milli) {
  constexpr int kCells = 10;
  const int filled = milli == 0 ? 0 : std::clamp(milli * kCells / kWholeGpu, 1, kCells);
  return fmt::format("[{:.<{}}] {:>5}", std::string(filled, '#'), kCells, Percent(milli));
}

std::string Memory(Mib used, Mib total) {
  if (total == 0) return "unknown";
  return fmt::format("{}/{}", used == 0 ? "0" : FormatMib(used), FormatMib(total));
}

std::string Model(const Gpu& gpu) {
  return (gpu.model.empty() ? "unknown" : gpu.model) + (gpu.healthy ? "" : " (unhealthy)") +
         (gpu.cordoned ? " (cordoned)" : "");
}

class MapWriter {
 public:
  MapWriter() { table_.AddRow({"NODE", "GPU", "MODEL", "SHARE", "MEMORY", "CLIENTS", "PODS"}); }

  void AddNode(const NodeView& node) {
    node_cell_ = node.name + (node.cordoned ? " (cordoned)" : "");
    for (const GpuView& gpu : node.gpus) AddGpu(gpu);
    if (!node.gpus.empty()) ++nodes_;
  }

  std::string Finish() {
    if (gpus_ == 0) return "No GPUs found.\n";
    table_.AddNote("");
    table_.AddNote(fmt::format("{:g} of {} GPUs booked ({:.1f}%) by {} pods on {} nodes; {} idle.",
                               used_milli_ / 1000.0, gpus_, used_milli_ / 10.0 / gpus_,
                               pods_.size(), nodes_, idle_));
    if (any_presumed_) table_.AddNote("~ The kubelet chose the device; it may be another one.");
    return table_.Render();
  }

 private:
  void AddGpu(const GpuView& view) {
    const Load used = view.Used();
    ++gpus_;
    used_milli_ += used.milli;
    if (used.clients == 0) ++idle_;
    const std::string model = Model(view.gpu);
    if (view.devices.empty()) {
      table_.AddRow({std::exchange(node_cell_, ""), view.gpu.id, model, "not advertised"});
    } else if (!view.devices[0].device.is_mig()) {
      AddDevice(view.devices[0], model);
    } else {
      table_.AddRow({std::exchange(node_cell_, ""), view.gpu.id, model, Bar(used.milli),
                     Memory(used.memory_mib, view.gpu.memory_mib)});
      for (const DeviceView& slice : view.devices) AddDevice(slice, "  " + slice.device.profile);
    }
  }

  // A row for the device with its first pod, and one for each further pod.
  void AddDevice(const DeviceView& view, const std::string& model) {
    const Device& device = view.device;
    std::vector<std::string> row = {
        std::exchange(node_cell_, ""),
        device.id,
        model,
        Bar(view.used.milli),
        Memory(view.used.memory_mib, device.usable_mib),
        fmt::format("{}/{}", view.used.clients,
                    device.is_mig() ? view.replicas : device.max_clients)};
    const size_t columns = row.size();
    if (view.tenants.empty()) table_.AddRow(row);
    for (const Tenant& tenant : view.tenants) {
      row.push_back(fmt::format("{}{} ({})", tenant.presumed ? "~" : "", tenant.pod,
                                Percent(tenant.load.milli)));
      table_.AddRow(std::exchange(row, std::vector<std::string>(columns)));
      pods_.insert(tenant.pod);
      any_presumed_ |= tenant.presumed;
    }
  }

  Table table_;
  std::string node_cell_;  // Shown on the node's first row only.
  std::set<std::string> pods_;
  int nodes_ = 0;
  int gpus_ = 0;
  int idle_ = 0;
  double used_milli_ = 0;
  bool any_presumed_ = false;
};

}  // namespace

std::string RenderGpuMap(const std::vector<NodeView>& nodes) {
  MapWriter writer;
  Table warnings;
  for (const NodeView& node : nodes) {
    writer.AddNode(node);
    for (const std::string& warning : node.warnings) {
      warnings.AddNote(fmt::format("Warning: {}: {}", node.name, warning));
    }
  }
  return writer.Finish() + warnings.Render();
}

}  // namespace slicepack
