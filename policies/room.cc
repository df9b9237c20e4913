#include "policies/room.h"

#include "policies/fit.h"

namespace slicepack {

bool IsInService(const Node& node, const Gpu& gpu) {
  return gpu.healthy && !gpu.cordoned && !node.cordoned &&
         std::ranges::none_of(node.taints, [](const Taint& taint) {
           return taint.effect != TaintEffect::kPreferNoSchedule &&
                  taint.key.starts_with("node.kubernetes.io/");
         });
}

Milli LargestShare(const Node& node, const Usage& usage, int device) {
  const Device& card = node.devices[device];
  if (card.is_mig() || !IsInService(node, node.gpus[card.gpu])) return 0;
  Pod probe{.tolerations = {{.op = Toleration::Operator::kExists}}};
  if (node.pinning == Pinning::kAllowed) {
    probe.gpu.count = 1;
  } else {
    probe.gpu.plugin = {{node.pools[card.pool].resource, 1, 1}};
  }
  return static_cast<Milli>(LargestThatFits(kWholeGpu, [&](int64_t share) {
    probe.gpu.share = static_cast<Milli>(share);
    return (probe.gpu.is_plugin() || CheckDevice(node, usage, probe, device) == Reason::kFits) &&
           CheckFit(node, usage, probe).fits();
  }));
}

}  // namespace slicepack
