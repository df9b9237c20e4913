#include "extender/object_name.h"

#include "model/error.h"
#include "model/text.h"

namespace slicepack {

ObjectName ObjectName::Parse(const std::string& text) {
  const std::vector<std::string> parts = Split(text, "/");
  if (parts.size() != 2) throw Error("expected NAMESPACE/NAME, not " + Quoted(text));
  return {parts[0], parts[1]};
}

}  // namespace slicepack
