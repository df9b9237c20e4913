#include "extender/commands/explain/new_pod.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "extender/webhook/mutation.h"
#include "formats/codec/documents.h"
#include "model/util/error.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

// Returns the Pod itself or the object's pod template, or null if it makes no pods.
const Json& PodPatternOf(const Json& object) {
  if (Lowercase(StringAt(object, "kind")) == "pod") return object;
  const Json& spec = ObjectAt(object, "spec");
  const Json& job = ObjectAt(spec, "jobTemplate");
  return ObjectAt(job.is_null() ? spec : ObjectAt(job, "spec"), "template");
}

Json NewPodOf(const Json& object, const Json& pattern, const std::string& ns) {
  const Json& metadata = ObjectAt(object, "metadata");
  const auto text_or = [&](const char* key, const std::string& absent) {
    const std::string text = ScalarAt(metadata, key);
    return text.empty() ? absent : text;
  };
  Json pod = {{"metadata",
               {{"name", text_or("name", text_or("generateName", "unnamed"))},
                {"namespace", text_or("namespace", ns)}}},
              {"spec", ObjectAt(pattern, "spec")}};
  for (const char* key : {"labels", "annotations"}) {
    pod["metadata"][key] = At(ObjectAt(pattern, "metadata"), key);
  }
  if (ArrayAt(pod["spec"], "containers").empty()) throw Error("the pod has no spec.containers");
  if (!At(metadata, "uid").is_null()) pod["spec"].erase("nodeName");
  ReadPodObject(pod);  // Checks it now, while an error can still be given its line.
  return pod;
}

// Sets the priority of the class that the pod names, or else of the cluster's default class.
void SetPriority(kube::Client& client, Json& spec, std::vector<std::string>& notes) {
  const std::string name = StringAt(spec, "priorityClassName");
  bool found = false;
  try {
    client.List("/apis/scheduling.k8s.io/v1/priorityclasses", [&](const Json& known) {
      if (name.empty() ? !BoolAt(known, "globalDefault")
                       : StringAt(ObjectAt(known, "metadata"), "name") != name) {
        return;
      }
      found = true;
      spec["priority"] = At(known, "value");
      spec["preemptionPolicy"] = At(known, "preemptionPolicy");
    });
  } catch (const kube::ApiError& error) {
    if (error.status() != 403) throw;
    if (!name.empty())
      notes.emplace_back("You may not list PriorityClasses, so its own is left out.");
    return;
  }
  if (found || name.empty()) return;
  notes.push_back(fmt::format("There is no PriorityClass {}, so the API server would refuse it.",
                              Quoted(name)));
}

void NoteUnquoted(const Json& pod, std::vector<std::string>& notes) {
  for (const auto& [key, value] : ObjectAt(pod["metadata"], "annotations").items()) {
    if (value.is_string()) continue;
    notes.push_back(
        fmt::format("kubectl would refuse it: put the value of {} in quotes.", Quoted(key)));
  }
}

}  // namespace

std::vector<Json> PodsInManifest(std::string_view text, const std::string& ns) {
  constexpr size_t kMaxMib = 16;
  constexpr size_t kMostPods = 100;
  if (text.size() > kMaxMib << 20) throw Error(fmt::format("it is larger than {} MiB", kMaxMib));
  std::vector<Json> pods;
  const auto add = [&](const Json& object, int line) {
    try {
      if (!object.is_object()) throw Error("expected a Kubernetes object");
      const Json& pattern = PodPatternOf(object);
      if (pattern.is_null()) return;
      if (pods.size() == kMostPods) {
        throw Error(
            fmt::format("there are more than {} pods; slicepack-sim takes any number", kMostPods));
      }
      pods.push_back(NewPodOf(object, pattern, ns));
    } catch (const Error& error) {
      throw Error(fmt::format("line {}: {}", line, error.what()));
    }
  };
  ReadYamlDocuments(text, {[&](Json& document, const Lines& lines) {
                             if (!document.is_array()) add(document, lines.at(""));
                           },
                           [&](Json& item, int line, const Json&) { add(item, line); }});
  if (pods.empty()) throw Error("there is no Pod in it, and nothing with a pod template");
  return pods;
}

PodObject AdmitNewPod(kube::Client& client, Json pod, std::vector<std::string>& notes) {
  SetPriority(client, pod["spec"], notes);
  NoteUnquoted(pod, notes);
  if (!ArrayAt(pod["spec"], "schedulingGates").empty()) {
    notes.emplace_back("It has scheduling gates, and is not tried until they are removed.");
  }
  AdmissionRules rules{.runtime_class = ""};
  // This installation may use another scheduler name than the default.
  if (const std::string name = StringAt(pod["spec"], "schedulerName");
      !name.empty() && name != "default-scheduler" && name != rules.scheduler_name) {
    notes.push_back(
        fmt::format("This holds only if slicepack serves the scheduler {}.", Quoted(name)));
    rules.scheduler_name = name;
  }
  std::string refusal;
  try {
    MutateNewPod(pod, rules);
  } catch (const Error& error) {
    refusal = error.what();
  }
  pod["spec"].erase("nodeName");
  PodObject object = ReadPodObject(pod);
  Pod admitted = *object.pod;
  admitted.request_error = refusal;
  object.pod = std::make_shared<const Pod>(std::move(admitted));
  object.unknown_keys.clear();
  return object;
}

}  // namespace slicepack
