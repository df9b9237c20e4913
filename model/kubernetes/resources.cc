#include "model/kubernetes/resources.h"

#include <algorithm>

namespace slicepack {

int64_t Resources::Other(const std::string& name) const {
  const auto found = other.find(name);
  return found == other.end() ? 0 : found->second;
}

void Resources::Add(const Resources& amount, int times) {
  cpu_milli += times * amount.cpu_milli;
  memory_bytes += times * amount.memory_bytes;
  pods += times * amount.pods;
  for (const auto& [name, value] : amount.other) {
    if ((other[name] += times * value) == 0) other.erase(name);
  }
}

void Resources::RaiseTo(const Resources& floor) {
  cpu_milli = std::max(cpu_milli, floor.cpu_milli);
  memory_bytes = std::max(memory_bytes, floor.memory_bytes);
  pods = std::max(pods, floor.pods);
  for (const auto& [name, value] : floor.other) other[name] = std::max(other[name], value);
}

}  // namespace slicepack
