#include "extender/explain/explanation_words.h"

#include <fmt/format.h>

#include "formats/codec/messages.h"
#include "formats/kubernetes/names.h"
#include "formats/views/request_text.h"

namespace slicepack {
namespace {

std::string CpuText(int64_t milli) { return fmt::format("{}", static_cast<double>(milli) / 1000); }

// In the unit of what the pod `asked` for. It rounds down, so a pod that asks for as much fits.
std::string MemoryText(Mib amount, Mib asked) {
  const Mib tenths = amount * 10 / 1024;
  if (!MibText(asked).ends_with("Gi") || tenths == 0) return fmt::format("{}Mi", amount);
  return fmt::format("{}Gi", static_cast<double>(tenths) / 10);
}

std::string AmountText(Shortage::Of what, int64_t amount, int64_t asked) {
  if (what == Shortage::Of::kShare) return ShareText(amount);
  if (what == Shortage::Of::kGpuMemory) return MemoryText(amount, asked);
  if (what == Shortage::Of::kHostMemory) return MemoryText(amount >> 20, asked >> 20);
  return what == Shortage::Of::kCpu ? CpuText(amount) : std::to_string(amount);
}

std::string NounOf(const Shortage& shortage, const Fit& fit, const Pod& pod) {
  const std::string plural = shortage.needs == 1 ? "" : "s";
  const GpuRequest& gpu = pod.gpu;
  switch (shortage.what) {
    case Shortage::Of::kShare:
      return shortage.needs == kWholeGpu ? " whole GPU" : " of a GPU";
    case Shortage::Of::kGpuMemory:
      return "";
    case Shortage::Of::kDevices:
      if (!gpu.mig.empty() ||
          (gpu.is_plugin() && gpu.plugin[0].resource.starts_with("nvidia.com/mig-")))
        return " MIG slice" + plural;
      return " GPU" + plural +
             (gpu.is_pinned() && gpu.share < kWholeGpu && fit.is_resolvable() ? " with room" : "");
    case Shortage::Of::kClients:
      return " client slot" + plural;
    case Shortage::Of::kCpu:
      return " CPU";
    case Shortage::Of::kHostMemory:
      return " of host memory";
  }
  return {};
}

}  // namespace

std::string_view UnitName(Shortage::Of what) {
  constexpr std::string_view kNames[] = {"milli",   "memoryMiB", "devices",
                                         "clients", "cpuMilli",  "hostMemoryBytes"};
  return kNames[static_cast<size_t>(what)];
}

std::string ShortageText(const Shortage& shortage, const Fit& fit, const Pod& pod) {
  const Node& node = *shortage.node;
  const std::string needs = "needs " + AmountText(shortage.what, shortage.needs, shortage.needs) +
                            NounOf(shortage, fit, pod);
  if (shortage.has == 0)
    return needs + (fit.is_resolvable() ? "; none is free" : "; there is none");
  std::string place = node.name;
  if (shortage.device >= 0) {
    const Device& device = node.devices[shortage.device];
    place += (device.is_mig() ? " slice " : " GPU ") + device.id;
  }
  return fmt::format("{}; the most {} is {}, on {}", needs,
                     fit.is_resolvable() ? "free" : "in total",
                     AmountText(shortage.what, shortage.has, shortage.needs), place);
}

RemedyWords WordsOf(const Remedy& remedy, const Pod& pod) {
  using Kind = Remedy::Kind;
  const std::string& node = remedy.node->name;
  const auto at_most = [&](std::string_view key, const std::string& amount) {
    return fmt::format("{} of {} or less, on {}", key, amount, node);
  };
  const auto without = [&](std::string_view what) {
    return fmt::format("no {}, on {}", what, node);
  };
  switch (remedy.kind) {
    case Kind::kShare:
      return {"share", at_most(fmt::format("a {}", names::kShare), ShareText(remedy.amount))};
    case Kind::kGpuMemory:
      return {"memory", at_most(fmt::format("a {}", names::kMemory),
                                MemoryText(remedy.amount, pod.gpu.memory_mib))};
    case Kind::kCount:
      return {"count", at_most(pod.gpu.is_pinned() ? fmt::format("a {}", names::kCount)
                                                   : "a limit on " + pod.gpu.plugin[0].resource,
                               std::to_string(remedy.amount))};
    case Kind::kCpu:
      return {"cpu", at_most("a CPU request", CpuText(remedy.amount))};
    case Kind::kHostMemory:
      return {"hostMemory",
              at_most("a memory request",
                      MemoryText(remedy.amount >> 20, pod.resources.memory_bytes >> 20))};
    case Kind::kAnyModel:
      return {"models", without(names::kModels)};
    case Kind::kNoSeparate:
      return {"separate", without(names::kSeparate)};
    case Kind::kNoSelector:
      return {"nodeSelector", without("node selector or required node affinity")};
    case Kind::kResource:
      return {"resource",
              fmt::format("a limit of {}: {}{}, on {}", remedy.names[0], remedy.amount,
                          pod.gpu.mig.empty() ? "" : fmt::format(" in place of {}", names::kMig),
                          node)};
    case Kind::kTolerate:
      return {"toleration", fmt::format("a toleration of the taint{} {}, on {}",
                                        remedy.names.size() == 1 ? "" : "s",
                                        SomeOf(remedy.names, remedy.names.size()), node)};
    case Kind::kUncordon:
      return {"uncordon", fmt::format("the node {0} uncordoned: kubectl uncordon {0}", node)};
    case Kind::kUncordonGpus:
      return {"uncordonGpus",
              fmt::format("the GPUs of {0} uncordoned: kubectl slicepack uncordon {0} --gpu {1}",
                          node, fmt::join(remedy.names, ","))};
    case Kind::kDepartures:
      return {
          "departures",
          fmt::format("the end of {}, on {}{}", SomeOf(remedy.names), node,
                      pod.may_preempt
                          ? fmt::format("; a priority above {} would bring it about", remedy.amount)
                          : "")};
    case Kind::kAnotherNode:
      return {"anotherNode", fmt::format("another node like {}", node)};
  }
  return {};
}

}  // namespace slicepack
