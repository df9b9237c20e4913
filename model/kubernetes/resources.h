#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace slicepack {

// Everything but GPUs that a node offers or a pod requests.
struct Resources {
  int64_t cpu_milli = 0;
  int64_t memory_bytes = 0;
  int64_t pods = 0;
  // Huge pages, ephemeral storage and extended resources, by name. No entry is zero.
  std::map<std::string, int64_t> other;

  int64_t Other(const std::string& name) const;

  // Adds `times` copies of `amount`; -1 takes one away.
  void Add(const Resources& amount, int times = 1);
  // Raises each resource to at least its value in `floor`.
  void RaiseTo(const Resources& floor);

  bool operator==(const Resources&) const = default;
};

}  // namespace slicepack
