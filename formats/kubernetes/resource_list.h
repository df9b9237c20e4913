#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "formats/codec/json.h"
#include "model/kubernetes/resources.h"

namespace slicepack {

// Whether a device plugin hands out GPUs or MIG slices under this name. Other nvidia.com/ names,
// such as network devices, are ordinary resources.
bool IsGpuResource(std::string_view name);

// A Kubernetes ResourceList, with GPU resources among `other`. Throws Error on a bad quantity.
// Amounts are capped far above any machine's, so that sums cannot overflow.
Resources ReadResourceList(const Json& list);

// Moves the GPU resources out of `resources`.
std::map<std::string, int64_t> ExtractGpuResources(Resources& resources);

}  // namespace slicepack
