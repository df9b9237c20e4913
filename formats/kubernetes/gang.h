// The gang that a Pod object is in, by slicepack's annotations or by another project's labels.
#pragma once

#include <string>
#include <string_view>

#include "formats/codec/json.h"
#include "model/gang.h"

namespace slicepack {

// Returns a gang of size 0 for a pod that is in none. Kueue's and LeaderWorkerSet's groups are
// read whatever the settings say, unless their pods are created one after another, so that they
// could never all be pending. Throws an Error in the form of gpu_request.h if slicepack's own
// annotations are wrong. Another project's bad value only means that there is no gang.
Gang ReadGang(const Json& pod, const Labels& labels, const Labels& annotations);

// Returns `text` without the spaces around it. Throws Error if no pod may give it as its gang.
std::string ParseGangName(std::string_view text);

// The name of the gang of a controller's pods, such as "Job/train", if they give only its size.
std::string ControllersGangName(std::string_view kind, std::string_view name);

// Whether the pod is in one of Kubernetes' own PodGroups.
bool IsInPodGroup(const Json& pod);

// Returns the one of the ownerReferences that is the controller, or null.
const Json& ControllerOf(const Json& metadata);

}  // namespace slicepack
