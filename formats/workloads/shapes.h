// Private to formats/workloads: the ways in which a kind lays out its pod templates, and says how
// many pods it makes of each.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "formats/codec/json.h"

namespace slicepack::shapes {

struct Template {
  const Json& json;  // With metadata and spec. It is null if the object lacks it.
  std::string path;  // Where it is in the object, for messages.
  int64_t replicas = 1;
  std::string role;  // Tells it from the object's other templates.
  // If the object makes its pods through several controllers, how many each of those has.
  int64_t per_controller = 0;
};

struct Source {
  const Json& object;
  const Json& part;  // An object, or null. See WorkloadKind::part.
  std::string path;  // Of `part`.
  bool is_live = false;
  std::function<void(const Template&)> add;
  std::function<void(std::string)> warn;
};

// Calls `add` for each template, and for one that the object should have and lacks. Throws Error at
// a member of the wrong type.
using Reader = void (*)(const Source&);

// Kubernetes' own.
void Replicated(const Source& source);
void Daemons(const Source& source);
void Job(const Source& source);
void JobTemplate(const Source& source);

// Those of operators.
void RayGroups(const Source& source);
void RayJob(const Source& source);
void LeadersAndWorkers(const Source& source);
void ReplicatedJobs(const Source& source);
void ScaledJobs(const Source& source);
void VolcanoTasks(const Source& source);
void ReplicaSpecs(const Source& source);
void Trainer(const Source& source);
void InferenceComponents(const Source& source);
void KnativeRevision(const Source& source);
void Rollout(const Source& source);

// Returns the value at `path`, which is keys with dots between, or null if there is none.
const Json& AtPath(const Json& object, std::string_view path);

// Reads a number of pods. Like kubectl, it takes 2.0 for 2.
int64_t CountAt(const Json& object, std::string_view key, int64_t absent);

// Reads true or false. Like kubectl, it also takes yes, no, on and off.
bool FlagAt(const Json& object, std::string_view key);

}  // namespace slicepack::shapes
