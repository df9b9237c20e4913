#pragma once

#include <string>
#include <vector>

#include "extender/kube/client.h"

namespace slicepack {

// Makes of a Pod from a manifest what admission would, as far as that bears on where it fits: its
// priority, and the toleration of a GPU pod. It only reads the API
// server. Returns sentences about what it could not find out.
std::vector<std::string> AdmitNewPod(kube::Client& client, Json& pod);

}  // namespace slicepack
