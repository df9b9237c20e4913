#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/node_selector.h"
#include "model/request.h"
#include "model/resources.h"
#include "model/taint.h"

namespace slicepack {

struct Pod {
  std::string uid;
  std::string ns;
  std::string name;
  int32_t priority = 0;

  Resources resources{.pods = 1};
  GpuRequest gpu;
  // Why the GPU request cannot be read, for the pod's owner. Such a pod fits nowhere.
  std::string request_error;
  std::vector<Toleration> tolerations;
  NodeSelector node_selector;

  std::string FullName() const { return ns + "/" + name; }
  bool operator==(const Pod&) const = default;
};

}  // namespace slicepack
