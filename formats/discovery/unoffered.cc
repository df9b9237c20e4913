#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "formats/codec/messages.h"
#include "formats/discovery/steps.h"
#include "model/gpu/model_name.h"
#include "model/util/text.h"

namespace slicepack::discovery {
namespace {

// Words in the names of network devices, and of other makers' GPUs.
constexpr std::array<std::string_view, 9> kNotNvidiaGpus = {
    "hostdev", "rdma", "roce", "sriov", "mlnx", "ib", "nic", "amd", "intel"};

// NVIDIA's plugin can rename its resource, a card can be passed through to virtual machines, and
// other sharing systems have names of their own.
bool MayStandForGpus(std::string_view resource) {
  const ModelName words(resource);
  const auto says = [&](std::string_view word) { return words.Covers(ModelName(word)); };
  return (resource.starts_with("nvidia.com/") || resource.find("gpu") != std::string_view::npos) &&
         std::ranges::none_of(kNotNvidiaGpus, says);
}

}  // namespace

void WarnOfUnofferedGpus(Evidence& evidence) {
  std::vector<std::string> others;
  for (const auto& [resource, amount] : evidence.object().capacity.other) {
    if (MayStandForGpus(resource)) others.push_back(OneLine(resource));
  }
  if (evidence.object().has_dra_gpus) {
    evidence.Warn("DRA serves these GPUs, so slicepack neither shares nor counts them",
                  "nothing, unless you want shares here: then run NVIDIA's device plugin on the "
                  "node in place of its DRA driver");
  } else if (!others.empty()) {
    evidence.Warn(
        fmt::format("the labels show GPUs, and the node advertises {} but no nvidia.com/gpu; pods "
                    "may request that, but slicepack shares no GPU under another name",
                    SomeOf(others)),
        "nothing, unless you want shares here: then have the device plugin advertise the GPUs as "
        "nvidia.com/gpu");
  } else {
    evidence.Warn(
        "the labels show GPUs, but the node advertises no nvidia.com/gpu or MIG resource: either "
        "DRA serves them, and slicepack cannot share them, or no device plugin runs there",
        "unless DRA serves these GPUs, start NVIDIA's device plugin on the node, or read its log");
  }
}

}  // namespace slicepack::discovery
