#pragma once

#include <string>

namespace slicepack {

struct ObjectName {
  std::string ns;
  std::string name;

  // Reads NAMESPACE/NAME, or throws Error.
  static ObjectName Parse(const std::string& text);
};

}  // namespace slicepack
