#include "tests/e2e/support/objects.h"

namespace slicepack {

Json NodeJson(const std::string& name, const Labels& labels, const Labels& resources) {
  Json node = ParseJson(R"({"apiVersion": "v1", "kind": "Node", "status": {
      "capacity": {"cpu": "96", "memory": "384Gi", "pods": "250"}}})");
  node["metadata"] = {{"name", name}, {"labels", labels}};
  node["metadata"]["labels"]["kubernetes.io/hostname"] = name;
  node["status"]["capacity"].update(Json(resources));
  return node;
}

Json T4Node(const std::string& name, int gpus, int memory_mib) {
  return NodeJson(name,
                  {{"nvidia.com/gpu.product", "Tesla-T4"},
                   {"nvidia.com/gpu.count", std::to_string(gpus)},
                   {"nvidia.com/gpu.memory", std::to_string(memory_mib)}},
                  {{"nvidia.com/gpu", std::to_string(gpus)}});
}

Json PodJson(const std::string& name, const Labels& asks, const Labels& limits) {
  Json pod = ParseJson(R"({"apiVersion": "v1", "kind": "Pod", "spec": {
      "schedulerName": "slicepack", "terminationGracePeriodSeconds": 0,
      "containers": [{"name": "main", "image": "app", "resources": {
          "requests": {"cpu": "100m", "memory": "128Mi"}}}]}})");
  pod["metadata"] = {{"name", name}, {"namespace", "default"}};
  for (const auto& [key, value] : asks) {
    pod["metadata"]["annotations"]["slicepack.io/" + key] = value;
  }
  pod["spec"]["containers"][0]["resources"]["limits"] = limits;
  return pod;
}

std::vector<Json> Copies(const Json& object, int count) {
  std::vector<Json> copies(count, object);
  for (int i = 0; i < count; ++i) {
    copies[i]["metadata"]["name"] = NameOf(object) + "-" + std::to_string(i);
  }
  return copies;
}

std::vector<Json> GangMembers(Json pod, int size) {
  pod["metadata"]["annotations"]["slicepack.io/gang"] = NameOf(pod);
  pod["metadata"]["annotations"]["slicepack.io/gang-size"] = std::to_string(size);
  return Copies(pod, size);
}

Json WithCpu(Json pod, const std::string& request) {
  pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] = request;
  return pod;
}

Json UrgentClass() {
  return ParseJson(R"({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass",
                       "metadata": {"name": "urgent"}, "value": 1000})");
}

Json Urgent(Json pod) {
  pod["spec"]["priorityClassName"] = "urgent";
  return pod;
}

Json Patched(Json object, std::string_view patch) {
  object.merge_patch(ParseJson(patch));
  return object;
}

const std::string& NameOf(const Json& object) { return StringAt(At(object, "metadata"), "name"); }
const std::string& NodeOf(const Json& pod) { return StringAt(At(pod, "spec"), "nodeName"); }
bool IsStopping(const Json& pod) { return At(pod, "metadata").contains("deletionTimestamp"); }

const std::string& AnnotationOf(const Json& pod, const std::string& key) {
  return StringAt(At(At(pod, "metadata"), "annotations"), "slicepack.io/" + key);
}

}  // namespace slicepack
