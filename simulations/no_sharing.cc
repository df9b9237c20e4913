#include "simulations/no_sharing.h"

#include <set>
#include <utility>

#include "policies/census.h"

namespace slicepack {
namespace {

Node WithWholeCards(Node node) {
  std::set<int> advertised;
  for (const Device& device : std::exchange(node.devices, {})) advertised.insert(device.gpu);
  if (advertised.empty()) return node;
  node.pools = {{.allocatable = static_cast<int>(advertised.size())}};
  node.pinning = Pinning::kAllowed;
  node.reserve_device = -1;  // It would cost a whole card.
  for (const int index : advertised) {
    const Gpu& gpu = node.gpus[index];
    node.AddDevice({.id = gpu.id, .gpu = index, .usable_mib = gpu.memory_mib, .max_clients = 1});
  }
  return node;
}

// A request for units or slices becomes one for the same part of the same models of card.
GpuRequest ForWholeCards(const GpuRequest& request, const Census& census) {
  if (!request.is_plugin() && request.mig.empty()) return request;
  GpuRequest whole;
  bool any_model = false;
  for (const Census::Supply& supply : census.supplies) {
    const Portion portion = supply.kind.PortionOf(request);
    if (portion.devices == 0) continue;
    any_model |= supply.kind.gpu().name == ModelName();
    whole.models.push_back(supply.kind.gpu().name);
    if (whole.count > 0) continue;
    const Milli milli =
        std::max(1, portion.devices * portion.share * supply.kind.device().part_of_gpu / kWholeGpu);
    whole.count = (milli + kWholeGpu - 1) / kWholeGpu;
    whole.share = milli / whole.count;
  }
  if (any_model) whole.models.clear();
  return whole.count > 0 ? whole : request;
}

}  // namespace

Inputs WithoutSharing(const Inputs& inputs) {
  Inputs whole = inputs;
  Ledger ledger;
  for (Node& node : whole.nodes) {
    ledger.SetNode(node);
    node = WithWholeCards(std::move(node));
  }
  const Census census = TakeCensus(ledger);
  for (Job& job : whole.jobs) {
    if (!job.pod->gpu.wants_gpu()) continue;
    Pod pod = *job.pod;
    pod.gpu = ForWholeCards(pod.gpu, census);
    job.pod = std::make_shared<const Pod>(std::move(pod));
    job.grants.clear();
  }
  return whole;
}

}  // namespace slicepack
