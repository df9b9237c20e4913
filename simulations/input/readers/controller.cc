// The Kubernetes objects that make pods from a template.

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "formats/codec/config_fields.h"
#include "formats/kubernetes/names.h"
#include "model/util/error.h"
#include "model/util/text.h"
#include "simulations/input/readers/readers.h"

namespace slicepack::input {
namespace {

int CountAt(const Json& object, std::string_view key, int absent) {
  return BoundedIntegerAt(object, key, 0, std::numeric_limits<int>::max(), absent);
}

// How many pods the Job controller would have running now.
int JobWidth(const Json& job) {
  const Json& spec = ObjectAt(job, "spec");
  const Json& status = ObjectAt(job, "status");
  for (const Json& condition : ArrayAt(status, "conditions")) {
    const std::string& type = StringAt(condition, "type");
    const bool holds = Lowercase(ScalarAt(condition, "status")) == "true";
    if (holds && (type == "Complete" || type == "Failed" || type == "FailureTarget")) return 0;
  }
  if (BoolAt(spec, "suspend")) return 0;
  const int parallelism = CountAt(spec, "parallelism", 1);
  const int succeeded = CountAt(status, "succeeded", 0);
  if (At(spec, "completions").is_null()) return succeeded > 0 ? 0 : parallelism;
  return std::clamp(CountAt(spec, "completions", 0) - succeeded, 0, parallelism);
}

// The DaemonSet controller adds these.
void AddDaemonTolerations(Json& spec) {
  if (ArrayAt(spec, "tolerations").is_null()) spec["tolerations"] = Json::array();
  const auto tolerate = [&](const std::string& taint, const char* effect) {
    spec["tolerations"].push_back(
        {{"key", "node.kubernetes.io/" + taint}, {"operator", "Exists"}, {"effect", effect}});
  };
  for (const char* taint : {"not-ready", "unreachable"}) tolerate(taint, "NoExecute");
  for (const char* taint : {"disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"}) {
    tolerate(taint, "NoSchedule");
  }
  if (BoolAt(spec, "hostNetwork")) tolerate("network-unavailable", "NoSchedule");
}

}  // namespace

void AddController(const std::string& kind, const Json& object, Draft& draft) {
  const Json& metadata = ObjectAt(object, "metadata");
  const Json& spec = ObjectAt(object, "spec");
  Controller controller{.id = {kind, ScalarAt(metadata, "name")},
                        .replicas = kind == "Job" ? JobWidth(object) : CountAt(spec, "replicas", 1),
                        .is_live = !At(metadata, "uid").is_null()};
  constexpr int kDefaultBackoffLimit = 6;
  controller.retries = kind != "Job" || CountAt(ObjectAt(object, "status"), "failed", 0) <
                                            CountAt(spec, "backoffLimit", kDefaultBackoffLimit);
  if (controller.id.name.empty()) throw Error("there is no metadata.name");
  if (!At(metadata, "deletionTimestamp").is_null()) return;
  CheckPodCount(controller.replicas);

  const Json& pattern = ObjectAt(spec, "template");
  if (pattern.is_null()) throw Error("there is no spec.template");
  Json pod = {{"spec", ObjectAt(pattern, "spec")}};
  for (const char* key : {"name", "namespace", "uid"}) pod["metadata"][key] = At(metadata, key);
  for (const char* key : {"labels", "annotations"}) {
    pod["metadata"][key] = At(ObjectAt(pattern, "metadata"), key);
  }
  if (kind == "DaemonSet") AddDaemonTolerations(pod["spec"]);
  Entry entry = ReadPodEntry(pod, draft).value();
  if (!ArrayAt(spec, "volumeClaimTemplates").empty() &&
      std::ranges::count(entry.unmodelled, kVolumesUnmodelled) == 0) {
    entry.unmodelled.push_back(kVolumesUnmodelled);
  }
  for (const auto& [key, value] : TextMapAt(metadata, "annotations")) {
    if (!key.starts_with(names::kPrefix) || pod["metadata"]["annotations"].contains(key)) continue;
    draft.tally.Count("slicepack.io/ annotations count only under spec.template.metadata",
                      "workload", entry.input_pod.pod->FullName());
    break;
  }
  entry.input_pod.grants.clear();
  entry.input_pod.is_batch = kind == "Job";
  if (!controller.retries)
    entry.input_pod.caveat = std::max(entry.input_pod.caveat, InputPod::Caveat::kNoRetry);
  entry.owner = ReadOwner(metadata);
  entry.controller = std::move(controller);
  draft.AddEntry(std::move(entry));
}

}  // namespace slicepack::input
