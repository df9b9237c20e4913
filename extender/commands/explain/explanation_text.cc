#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "extender/commands/explain/explanation.h"
#include "formats/codec/messages.h"
#include "formats/kubernetes/names.h"
#include "formats/views/request_text.h"

namespace slicepack {
namespace {

std::string CpuText(int64_t milli) {
  return milli % 1000 == 0 ? std::to_string(milli / 1000) : fmt::format("{}m", milli);
}

// Rounds down, so that a pod which asks for the printed amount fits.
std::string BytesText(int64_t bytes) { return MibText(bytes >> 20); }

std::string AmountText(Shortage::Of what, int64_t amount) {
  if (what == Shortage::Of::kShare) return ShareText(amount);
  if (what == Shortage::Of::kGpuMemory) return amount == 0 ? "0" : MibText(amount);
  if (what == Shortage::Of::kCpu) return CpuText(amount);
  return what == Shortage::Of::kHostMemory ? BytesText(amount) : std::to_string(amount);
}

std::string NounOf(const Shortage& shortage, const Pod& pod) {
  const std::string plural = shortage.needs == 1 ? "" : "s";
  const bool of_slices = !shortage.node->devices.empty() && shortage.node->devices[0].is_mig() &&
                         (pod.gpu.is_plugin() || !pod.gpu.mig.empty());
  switch (shortage.what) {
    case Shortage::Of::kShare:
      return " of a GPU";
    case Shortage::Of::kGpuMemory:
      return "";
    case Shortage::Of::kDevices:
      return (of_slices ? " MIG slice" : " GPU") + plural;
    case Shortage::Of::kClients:
      return " client slot" + plural;
    case Shortage::Of::kCpu:
      return " CPU";
    case Shortage::Of::kHostMemory:
      return " of host memory";
  }
  return {};
}

std::string DeviceIds(const Json& holder) {
  std::vector<std::string> ids;
  for (const Json& device : ArrayAt(holder, "devices")) ids.push_back(StringAt(device, "id"));
  return fmt::format("{}", fmt::join(ids, ","));
}

std::string Verdict(const Json& document) {
  const std::string& outcome = StringAt(document, "outcome");
  const std::string& pod = StringAt(document, "pod");
  if (outcome == "finished") return pod + " has finished, and holds nothing.";
  if (outcome == "badRequest") return pod + " fits nowhere: " + StringAt(document, "error");
  if (outcome == "noGpu")
    return pod + " asks for no GPU, so slicepack has no say in where it goes.";
  const std::string asks = pod + " asks for " + StringAt(document, "request");
  if (outcome == "bound") {
    const std::string ids = DeviceIds(document);
    return fmt::format("{}, and is on {}{}.", asks, StringAt(document, "node"),
                       ids.empty() ? "" : ", GPU " + ids);
  }
  const int64_t nodes = IntegerAt(document, "nodes");
  if (nodes == 0) return asks + ", and the cluster has no nodes.";
  return fmt::format("{}, and fits {} of {}.", asks,
                     outcome == "fits" ? DumpJson(document["fittingNodes"]) : "none",
                     Counted(nodes, "node"));
}

// Adding 0.0 keeps a tiny negative cost from printing as "-0.000".
std::string CostText(const Json& holder) {
  return fmt::format("{:.3f}", std::round(holder["cost"].get<double>() * 1000) / 1000 + 0.0);
}

// Turns "widePods" into "WIDE PODS".
std::string Heading(const std::string& name) {
  std::string heading;
  for (const unsigned char c : name) {
    if (std::isupper(c) != 0) heading += ' ';
    heading += static_cast<char>(std::toupper(c));
  }
  return heading;
}

void AddBestNodes(const Json& document, Table& text) {
  const Json& best = ArrayAt(document, "bestNodes");
  if (best.empty()) return;
  text.AddNote("");
  text.AddNote(fmt::format("The best under the policy {}, where a lower cost is better:",
                           StringAt(document, "policy")));
  std::vector<std::string> head = {"  NODE", "GPU", "COST"};
  for (const Json& term : best[0]["terms"]) head.push_back(Heading(StringAt(term, "name")));
  text.AddRow(std::move(head));
  for (const Json& place : best) {
    const std::string ids = DeviceIds(place);
    std::vector<std::string> row = {"  " + StringAt(place, "node"), ids.empty() ? "any" : ids,
                                    CostText(place)};
    for (const Json& term : place["terms"]) row.push_back(CostText(term));
    text.AddRow(std::move(row));
  }
}

void AddRefusals(const Json& refusals, size_t most_nodes, Table& text) {
  if (!refusals.empty()) text.AddNote("");
  for (const Json& refusal : refusals) {
    const auto nodes = refusal["nodes"].get<std::vector<std::string>>();
    text.AddNote(fmt::format("{} {}: {}", nodes.size(), StringAt(refusal, "message"),
                             SomeOf(nodes, most_nodes)));
    if (refusal.contains("nearest")) {
      text.AddNote("  " + StringAt(refusal["nearest"], "message"));
      text.Tint(0, Color::kYellow);
    }
    if (refusal.contains("offers")) {
      text.AddNote("  they have " + SomeOf(refusal["offers"], std::max<size_t>(most_nodes, 10)));
    }
  }
}

void AddWayOut(const Json& document, Table& text) {
  if (!document.contains("remedies")) return;
  const Json& remedies = document["remedies"];
  const Json& preemption = document["preemption"];
  text.AddNote("");
  text.AddNote(StringAt(preemption, "message"));
  if (remedies.empty() && preemption.contains("node")) return;
  text.AddNote("");
  text.AddNote(remedies.empty() ? "No single change to its request would make it fit these nodes."
                                : "It would fit now with any one of these:");
  for (const Json& remedy : remedies) text.AddNote("  - " + StringAt(remedy, "message"));
}

}  // namespace

std::string_view UnitName(Shortage::Of what) {
  constexpr std::string_view kNames[] = {"milli",   "memoryMiB", "devices",
                                         "clients", "cpuMilli",  "hostMemoryBytes"};
  return kNames[static_cast<size_t>(what)];
}

std::string ShortageText(const Shortage& shortage, const Fit& fit, const Pod& pod) {
  const Node& node = *shortage.node;
  const std::string needs =
      "needs " + AmountText(shortage.what, shortage.needs) + NounOf(shortage, pod);
  if (shortage.has == 0)
    return needs + (fit.is_resolvable() ? "; none is free" : "; there is none");
  std::string place = node.name;
  if (shortage.device >= 0) {
    const Device& device = node.devices[shortage.device];
    place += (device.is_mig() ? " slice " : " GPU ") + device.id;
  }
  return fmt::format("{}; the most {} is {}, on {}", needs,
                     fit.is_resolvable() ? "free" : "in total",
                     AmountText(shortage.what, shortage.has), place);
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
      return {"memory", at_most(fmt::format("a {}", names::kMemory), MibText(remedy.amount))};
    case Kind::kCount:
      return {"count", at_most(pod.gpu.is_pinned() ? fmt::format("a {}", names::kCount)
                                                   : "a limit on " + pod.gpu.plugin[0].resource,
                               std::to_string(remedy.amount))};
    case Kind::kCpu:
      return {"cpu", at_most("a CPU request", CpuText(remedy.amount))};
    case Kind::kHostMemory:
      return {"hostMemory", at_most("a memory request", BytesText(remedy.amount))};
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
      return {"toleration",
              fmt::format("a toleration of the taint {}, on {}", remedy.names[0], node)};
    case Kind::kUncordon:
      return {"uncordon", fmt::format("the node {} uncordoned", node)};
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

std::string RenderExplanation(const Json& document, size_t most_nodes, Colors colors) {
  Table text;
  text.AddNote(Verdict(document));
  const std::string& outcome = StringAt(document, "outcome");
  text.Tint(0, outcome == "waits" || outcome == "badRequest" ? Color::kRed : Color::kBlue);
  for (const Json& note : ArrayAt(document, "notes")) {
    text.AddNote("Note: " + note.get<std::string>());
    text.Tint(0, Color::kYellow);
  }
  // For other outcomes, the scheduler's message would only repeat the reasons below.
  if (document.contains("schedulerMessage") && (outcome == "fits" || outcome == "noGpu")) {
    text.AddNote("When it was last tried, the scheduler said: " +
                 StringAt(document, "schedulerMessage"));
    if (outcome == "fits") {
      text.AddNote("Pod affinity, spread constraints, ports and volumes are not checked here.");
    }
  }
  AddBestNodes(document, text);
  AddRefusals(ArrayAt(document, "refusals"), most_nodes, text);
  AddWayOut(document, text);
  return text.Render(colors);
}

}  // namespace slicepack
