#include "formats/workloads/shapes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "model/util/error.h"
#include "model/util/text.h"

namespace slicepack::shapes {
namespace {

constexpr int64_t kLargestCount = std::numeric_limits<int32_t>::max();

// How many pods the Job controller would have running now.
int64_t JobWidth(const Json& spec, const Json& status) {
  const int64_t parallelism = CountAt(spec, "parallelism", 1);
  const int64_t succeeded = CountAt(status, "succeeded", 0);
  if (At(spec, "completions").is_null()) return succeeded > 0 ? 0 : parallelism;
  return std::clamp<int64_t>(CountAt(spec, "completions", 0) - succeeded, 0, parallelism);
}

// A service that scales to zero needs a pod as soon as it is called. In a cluster, it has that pod
// already or is idle.
int64_t ServingReplicas(const Source& source, int64_t least) {
  return std::max<int64_t>(least, source.is_live ? 0 : 1);
}

// The list or mapping that holds an object's templates. If it is empty, they are reported lacking.
const Json& HolderOfTemplates(const Source& source, const Json& holder, const std::string& path) {
  if (holder.empty()) source.add({Json(), path});
  return holder;
}

// The keys under which an InferenceService's component may describe its main container.
constexpr std::array kModelServers = {"model", "huggingface", "triton",  "pytorch",  "tensorflow",
                                      "onnx",  "sklearn",     "xgboost", "lightgbm", "paddle",
                                      "pmml",  "art",         "alibi",   "aix"};

// A component is a pod's spec, with its model server, labels and annotations among the members.
Json ComponentTemplate(const Json& component) {
  Json pattern = {{"spec", component}};
  Json& spec = pattern["spec"];
  for (const char* key : {"labels", "annotations"}) {
    pattern["metadata"][key] = At(component, key);
    spec.erase(key);
  }
  spec.erase("workerSpec");
  if (ArrayAt(spec, "containers").is_null()) spec["containers"] = Json::array();
  for (const char* key : kModelServers) {
    if (ObjectAt(component, key).is_null()) continue;
    Json server = std::move(spec[key]);
    spec.erase(key);
    server["name"] = "kserve-container";
    spec["containers"].insert(spec["containers"].begin(), std::move(server));
  }
  return pattern;
}

}  // namespace

void Replicated(const Source& source) {
  source.add({ObjectAt(source.part, "template"), source.path + ".template",
              CountAt(source.part, "replicas", 1)});
}

// The DaemonSet controller adds these tolerations.
void Daemons(const Source& source) {
  Json pattern = ObjectAt(source.part, "template");
  if (!ObjectAt(pattern, "spec").is_null()) {
    Json& spec = pattern["spec"];
    if (ArrayAt(spec, "tolerations").is_null()) spec["tolerations"] = Json::array();
    const auto tolerate = [&](const std::string& taint, const char* effect) {
      spec["tolerations"].push_back(
          {{"key", "node.kubernetes.io/" + taint}, {"operator", "Exists"}, {"effect", effect}});
    };
    for (const char* taint : {"not-ready", "unreachable"}) tolerate(taint, "NoExecute");
    for (const char* taint :
         {"disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"}) {
      tolerate(taint, "NoSchedule");
    }
    if (FlagAt(spec, "hostNetwork")) tolerate("network-unavailable", "NoSchedule");
  }
  source.add({pattern, source.path + ".template"});
}

void Job(const Source& source) {
  source.add({ObjectAt(source.part, "template"), source.path + ".template",
              JobWidth(source.part, ObjectAt(source.object, "status"))});
}

void JobTemplate(const Source& source) {
  source.add(
      {ObjectAt(source.part, "template"), source.path + ".template", JobWidth(source.part, {})});
}

void RayGroups(const Source& source) {
  source.add({ObjectAt(ObjectAt(source.part, "headGroupSpec"), "template"),
              source.path + ".headGroupSpec.template", 1, "head"});
  for (const Json& group : ArrayAt(source.part, "workerGroupSpecs")) {
    const int64_t replicas =
        std::min(std::max(CountAt(group, "replicas", 0), CountAt(group, "minReplicas", 0)),
                 CountAt(group, "maxReplicas", kLargestCount));
    const std::string name = ScalarAt(group, "groupName");
    source.add({ObjectAt(group, "template"), source.path + ".workerGroupSpecs[].template",
                FlagAt(group, "suspend") ? 0 : replicas * CountAt(group, "numOfHosts", 1),
                name.empty() ? "worker" : name + "-worker"});
  }
}

void RayJob(const Source& source) {
  const Json& spec = ObjectAt(source.object, "spec");
  // With a selector, it runs on a cluster that exists.
  if (!source.part.is_null() || At(spec, "clusterSelector").empty()) RayGroups(source);
  if (const Json& submitter = ObjectAt(spec, "submitterPodTemplate"); !submitter.is_null()) {
    source.add({submitter, "spec.submitterPodTemplate", 1, "submitter"});
  }
}

void LeadersAndWorkers(const Source& source) {
  const int64_t groups = CountAt(ObjectAt(source.object, "spec"), "replicas", 1);
  const int64_t size = std::max<int64_t>(CountAt(source.part, "size", 1), 1);
  const Json& leader = ObjectAt(source.part, "leaderTemplate");
  const Json& worker = ObjectAt(source.part, "workerTemplate");
  if (leader.is_null()) return source.add({worker, source.path + ".workerTemplate", groups * size});
  source.add({leader, source.path + ".leaderTemplate", groups, "leader", groups});
  if (worker.is_null() && size == 1) return;
  source.add({worker, source.path + ".workerTemplate", groups * (size - 1), "worker", size - 1});
}

void ReplicatedJobs(const Source& source) {
  for (const Json& job : HolderOfTemplates(source, ArrayAt(source.part, "replicatedJobs"),
                                           source.path + ".replicatedJobs")) {
    const Json& spec = ObjectAt(ObjectAt(job, "template"), "spec");
    source.add({ObjectAt(spec, "template"),
                source.path + ".replicatedJobs[].template.spec.template",
                CountAt(job, "replicas", 1) * JobWidth(spec, {}), ScalarAt(job, "name"),
                JobWidth(spec, {})});
  }
}

// KEDA starts a Job for each event, and keeps `minReplicaCount` of them running even with none.
void ScaledJobs(const Source& source) {
  const Json& spec = ObjectAt(source.object, "spec");
  const int64_t least = std::min(CountAt(spec, "minReplicaCount", 0),
                                 CountAt(spec, "maxReplicaCount", kLargestCount));
  source.add({ObjectAt(source.part, "template"), source.path + ".template",
              std::max<int64_t>(least, 1) * JobWidth(source.part, {})});
}

void VolcanoTasks(const Source& source) {
  for (const Json& task :
       HolderOfTemplates(source, ArrayAt(source.part, "tasks"), source.path + ".tasks")) {
    source.add({ObjectAt(task, "template"), source.path + ".tasks[].template",
                CountAt(task, "replicas", 0), ScalarAt(task, "name")});
  }
}

void ReplicaSpecs(const Source& source) {
  for (const auto& [role, spec] : HolderOfTemplates(source, source.part, source.path).items()) {
    source.add({ObjectAt(spec, "template"), source.path + ".*.template",
                CountAt(spec, "replicas", 1), Lowercase(role)});
  }
}

void Trainer(const Source& source) {
  source.warn(
      "a TrainJob's runtime is not read, so its pods have only the number and the resources that "
      "spec.trainer gives");
  const Json container = {{"name", "node"}, {"resources", At(source.part, "resourcesPerNode")}};
  Json pattern;
  pattern["spec"]["containers"].push_back(container);
  source.add({pattern, "the runtime's pod template", CountAt(source.part, "numNodes", 1), "node"});
}

void InferenceComponents(const Source& source) {
  if (ObjectAt(source.part, "predictor").is_null()) source.add({Json(), "spec.predictor"});
  for (const char* name : {"predictor", "transformer", "explainer"}) {
    const Json& component = ObjectAt(source.part, name);
    if (component.is_null()) continue;
    const Json pattern = ComponentTemplate(component);
    source.add({pattern, source.path + "." + name,
                ServingReplicas(source, CountAt(component, "minReplicas", 1)), name});
    if (!At(component, "workerSpec").is_null()) {
      source.warn("the workers of a multi-node InferenceService, and their GPUs, are left out");
    }
    const Json& model = ObjectAt(component, "model");
    if (!model.is_null() && At(model, "resources").empty()) {
      source.warn(
          "an InferenceService's runtime is not read, so a model that states no resources has "
          "none");
    }
  }
}

void KnativeRevision(const Source& source) {
  const Json& pattern = ObjectAt(source.part, "template");
  const Json& annotations = ObjectAt(ObjectAt(pattern, "metadata"), "annotations");
  const int64_t least = CountAt(annotations, "autoscaling.knative.dev/min-scale",
                                CountAt(annotations, "autoscaling.knative.dev/minScale", 0));
  source.add({pattern, source.path + ".template", ServingReplicas(source, least)});
}

void Rollout(const Source& source) {
  if (At(source.part, "workloadRef").is_null()) return Replicated(source);
  // The pods of one that is live are in the dump.
  if (source.is_live) return;
  source.warn(
      "a Rollout with a workloadRef adds no pods, so give its replicas to the workload that it "
      "names");
}

const Json& AtPath(const Json& object, std::string_view path) {
  const size_t dot = path.find('.');
  if (dot == std::string_view::npos) return At(object, path);
  return AtPath(ObjectAt(object, path.substr(0, dot)), path.substr(dot + 1));
}

int64_t CountAt(const Json& object, std::string_view key, int64_t absent) {
  if (At(object, key).is_null()) return absent;
  const std::string text = ScalarAt(object, key);
  std::string_view digits = Trim(text);
  if (const size_t point = digits.find('.');
      point != std::string_view::npos && digits.find_last_not_of('0') == point) {
    digits = digits.substr(0, point);
  }
  const std::optional<int64_t> count = ParseInteger(digits);
  // To kubectl, a leading zero marks an octal number.
  if (!count || *count < 0 || *count > kLargestCount || (*count > 7 && digits[0] == '0')) {
    throw Error(fmt::format("{} is {}; write a whole number from 0 to {}", key, Quoted(text),
                            kLargestCount));
  }
  return *count;
}

bool FlagAt(const Json& object, std::string_view key) {
  const std::string word = Lowercase(ScalarAt(object, key));
  if (word == "yes" || word == "on") return true;
  return word != "no" && word != "off" && BoolAt(object, key);
}

}  // namespace slicepack::shapes
