// The Kubernetes objects in a file that a person gives: a dump or manifests, in YAML or JSON.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "formats/codec/json.h"
#include "formats/codec/warning_tally.h"

namespace slicepack {

struct FileObject {
  std::string group;  // Of its apiVersion. It is empty for the core, apps, batch and policy groups.
  std::string kind;   // In its usual letter case, if slicepack knows it.
  std::string name;   // Errors are said to be of the object that has this name, if it is not empty.
  Json& json;         // The visitor may change it, or take it.

  bool IsBuiltIn(std::string_view wanted) const { return group.empty() && kind == wanted; }
  // "Job", or "Job.batch.volcano.sh".
  std::string FullKind() const { return group.empty() ? kind : kind + "." + group; }
};

// Visits each object, whether it is a document or an item of a list. A key that is given twice
// counts as it was last given, as for kubectl, and is noted in `warnings`. Throws Error with the
// line, and puts the line and the object before the message of an Error from `visit`.
void ReadObjects(std::string_view text, WarningTally& warnings,
                 const std::function<void(FileObject&)>& visit);

// Throws an Error that gives the right command if `text` is what kubectl prints for people to read.
void RefusePrintedOutput(std::string_view text);

// The API group of an object or of a reference to one, as in FileObject::group.
std::string GroupOf(const Json& object);

// Warns that the object is ignored, unless its kind has no bearing on where a pod fits.
void NoteIgnored(const FileObject& object, WarningTally& warnings);

}  // namespace slicepack
