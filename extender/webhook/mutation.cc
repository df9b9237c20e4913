#include "extender/webhook/mutation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "extender/webhook/pod_edits.h"
#include "formats/kubernetes/gpu_request.h"
#include "formats/kubernetes/names.h"
#include "formats/kubernetes/pod_admission.h"
#include "formats/kubernetes/pod_object.h"
#include "formats/kubernetes/resource_list.h"
#include "model/util/error.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

Labels AnnotationsOf(const Json& pod) {
  return TextMapAt(ObjectAt(pod, "metadata"), "annotations");
}

// A pod with generateName has no name yet.
Pod ReadNameless(Json pod) {
  pod["metadata"]["name"] = "new";
  return *ReadPodObject(pod).pod;
}

GpuRequest RequestOf(const Json& pod) {
  const Pod read = ReadNameless(pod);
  if (!read.request_error.empty()) throw Error(read.request_error);
  return read.gpu;
}

// Returns whether any of slicepack's annotations is left.
bool StripWrittenAnnotations(Json& pod) {
  bool asks = false;
  for (const auto& [key, value] : AnnotationsOf(pod)) {
    if (IsWrittenBySlicepack(key)) {
      pod["metadata"]["annotations"].erase(key);
    } else {
      asks |= IsSlicepackKey(key);
    }
  }
  return asks;
}

void RequireKnownAnnotations(const Json& pod) {
  const Labels annotations = AnnotationsOf(pod);
  std::vector<std::string> unknown = UnknownKeys(annotations);
  for (const auto& [key, value] : annotations) {
    if (IsSlicepackKey(key) && !key.starts_with(names::kPrefix)) unknown.push_back(key);
  }
  if (unknown.empty()) return;
  throw Error(
      fmt::format("the annotation {} is unknown; a pod asks with {}, {}, {}, {}, {}, {} or {}",
                  Quoted(unknown[0]), names::kShare, names::kMemory, names::kCount, names::kModels,
                  names::kMig, names::kContainers, names::kSeparate));
}

void RequireNoNode(const Json& pod) {
  const std::string& node = StringAt(ObjectAt(pod, "spec"), "nodeName");
  if (node.empty()) return;
  throw Error(
      fmt::format("spec.nodeName is {}, which would skip the booking of a GPU; remove it, or use "
                  "a nodeSelector on kubernetes.io/hostname",
                  Quoted(node)));
}

std::vector<std::string> PluginContainers(Json& pod) {
  std::vector<std::string> found;
  ForEachContainer(pod, [&](const Json& container) {
    Resources limits = ReadResourceList(ObjectAt(ObjectAt(container, "resources"), "limits"));
    if (!ExtractGpuResources(limits).empty()) found.push_back(StringAt(container, "name"));
  });
  return found;
}

void NameContainers(Json& pod, const std::vector<std::string>& containers) {
  if (containers.empty() || AnnotationsOf(pod).contains(names::kContainers)) return;
  SetAnnotation(pod, names::kContainers, fmt::format("{}", fmt::join(containers, ",")));
}

void Adopt(Json& pod, const GpuRequest& request, AdmissionWarnings& warnings) {
  if (request.plugin.size() != 1 || request.plugin[0].resource != kWholeGpuResource) return;
  const int units = request.plugin[0].units;
  if (units != request.plugin[0].most_per_container) {
    warnings.push_back(fmt::format("{} is left as it is: several containers need GPUs of their own",
                                   kWholeGpuResource));
    return;
  }
  NameContainers(pod, PluginContainers(pod));
  SetAnnotation(pod, names::kCount, std::to_string(units));
  ForEachContainer(pod, [](Json& container) { SetResource(container, kWholeGpuResource, 0); });
  warnings.push_back(
      fmt::format("{0} became {1}: quotas on {0} do not see this pod, those on {2} do",
                  kWholeGpuResource, names::kCount, names::kQuotaResource));
}

void RequestPluginUnit(Json& pod, const GpuRequest& request) {
  const std::vector<std::string> chosen = ChooseContainers(pod);
  if (request.count > 1 || !request.mig.empty()) {
    throw Error(fmt::format(
        "in this cluster the device plugin chooses the GPU, so {} cannot be met; remove it, and "
        "request {} instead",
        request.mig.empty() ? names::kCount : names::kMig, kWholeGpuResource));
  }
  if (chosen.size() != 1) {
    throw Error(fmt::format(
        "in this cluster the device plugin gives a GPU to one container; name only one in {}",
        names::kContainers));
  }
  // A unit with no amount would book only one client's part of the card.
  if (request.share == kWholeGpu && !AnnotationsOf(pod).contains(names::kShare)) {
    SetAnnotation(pod, names::kShare, "1");
  }
  ForEachContainer(pod, [&](Json& container) {
    if (StringAt(container, "name") == chosen[0]) SetResource(container, kWholeGpuResource, 1);
  });
}

// Charges one container that runs to the end, so that the pod's total is exactly `milli`.
void ChargeQuota(Json& pod, const StringSet& chosen, int64_t milli) {
  Json& containers = pod["spec"]["containers"];
  const auto first_chosen = std::ranges::find_if(containers, [&](const Json& container) {
    return chosen.contains(StringAt(container, "name"));
  });
  const Json* payer = first_chosen == containers.end() ? &containers.front() : &*first_chosen;
  ForEachContainer(pod, [&](Json& container) {
    SetResource(container, names::kQuotaResource, &container == payer ? milli : 0);
  });
}

}  // namespace

AdmissionWarnings MutateNewPod(Json& pod, const AdmissionRules& rules) {
  const bool annotated = StripWrittenAnnotations(pod);
  const std::string scheduler = StringAt(ObjectAt(pod, "spec"), "schedulerName");
  const bool ours =
      scheduler.empty() || scheduler == "default-scheduler" || scheduler == rules.scheduler_name;
  if (!annotated && (!ours || IsGpuOperatorPod(pod))) return {};
  if (annotated) RequireNoNode(pod);
  if (!ours) {
    return {fmt::format("the scheduler {} ignores {} annotations, and slicepack ignores its pods",
                        Quoted(scheduler), names::kPrefix)};
  }
  RequireKnownAnnotations(pod);
  GpuRequest request = RequestOf(pod);
  // The API server itself refuses a pod without containers.
  if (!request.wants_gpu() || ArrayAt(ObjectAt(pod, "spec"), "containers").empty()) return {};
  RequireNoNode(pod);

  AdmissionWarnings warnings;
  if (rules.delivery == Delivery::kPlugin) {
    if (request.is_pinned()) RequestPluginUnit(pod, request);
  } else if (rules.adopt) {
    Adopt(pod, request, warnings);
  }
  request = RequestOf(pod);

  const std::vector<std::string> users =
      request.is_pinned() ? ChooseContainers(pod) : PluginContainers(pod);
  const StringSet chosen(users.begin(), users.end());
  const bool has_grant = request.is_pinned() || request.states_amount();
  if (has_grant) TellGrant(pod, chosen);
  if (request.is_pinned()) {
    // Recorded, so that a sidecar injected in front does not become the first container.
    NameContainers(pod, users);
    ShowDevices(pod, chosen, rules, warnings);
  }
  if (rules.charges_quota && (has_grant || rules.mark_plugin_pods)) {
    ChargeQuota(pod, chosen, QuotaMilli(request, rules.settings));
  }
  TolerateNoSchedule(pod, kGpuTaint);
  // The taint that keeps other schedulers' pods off the nodes set aside for these.
  if (request.is_pinned()) TolerateNoSchedule(pod, names::kMode);
  pod["spec"]["schedulerName"] = rules.scheduler_name;
  return warnings;
}

void MutateEphemeralContainers(Json& pod, const Json& before) {
  if (!ReadNameless(before).gpu.is_pinned()) return;
  if (ArrayAt(ObjectAt(pod, "spec"), "ephemeralContainers").empty()) return;
  StringSet known;
  for (const Json& container : ArrayAt(ObjectAt(before, "spec"), "ephemeralContainers")) {
    known.insert(StringAt(container, "name"));
  }
  for (Json& container : pod["spec"]["ephemeralContainers"]) {
    if (known.contains(StringAt(container, "name"))) continue;
    HideDevices(container);
  }
}

}  // namespace slicepack
