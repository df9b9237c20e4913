// Kubernetes objects for the end-to-end tests.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "formats/codec/json.h"

namespace slicepack {

// With 96 cores, and these labels and further resources.
Json NodeJson(const std::string& name, const Labels& labels, const Labels& resources);
// As the GPU Operator labels one.
Json T4Node(const std::string& name, int gpus, int memory_mib = 15360);

// A pod for the scheduler named slicepack. `asks` are annotations, less their "slicepack.io/".
Json PodJson(const std::string& name, const Labels& asks, const Labels& limits = {});
// Named PREFIX-0, PREFIX-1 and so on.
std::vector<Json> Copies(const Json& object, int count);
// Copies of the pod, as a gang that has its name.
std::vector<Json> GangMembers(Json pod, int size);
Json WithCpu(Json pod, const std::string& request);
// A PriorityClass of the value 1000, and a pod of that class.
Json UrgentClass();
Json Urgent(Json pod);
// `object` with a JSON merge patch applied.
Json Patched(Json object, std::string_view patch);

const std::string& NameOf(const Json& object);
const std::string& NodeOf(const Json& pod);
bool IsStopping(const Json& pod);
// The annotation slicepack.io/`key`, or "".
const std::string& AnnotationOf(const Json& pod, const std::string& key);

}  // namespace slicepack
