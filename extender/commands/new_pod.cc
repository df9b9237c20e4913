#include "extender/commands/new_pod.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "extender/webhook/pod_edits.h"
#include "formats/pod_admission.h"
#include "formats/pod_object.h"
#include "model/text.h"

namespace slicepack {
namespace {

// The named class or, with no name, the cluster's default one.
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

}  // namespace

std::vector<std::string> AdmitNewPod(kube::Client& client, Json& pod) {
  std::vector<std::string> notes;
  SetPriority(client, pod["spec"], notes);
  if (ReadPodObject(pod).pod->gpu.wants_gpu()) TolerateNoSchedule(pod, kGpuTaint);
  return notes;
}

}  // namespace slicepack
