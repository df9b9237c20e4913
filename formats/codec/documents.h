// Reading YAML or JSON of any size, a piece at a time. Time is linear in the text, and memory in
// the largest piece.
#pragma once

#include <functional>
#include <string_view>

#include "formats/codec/json.h"
#include "model/util/string_map.h"

namespace slicepack {

// The lines, from 1, of a document and of its values down to three levels. The keys are paths: "",
// "/nodes", "/nodes/0" and "/nodes/0/name".
using Lines = StringMap<int>;

struct DocumentVisitor {
  // Gets each document that is not null.
  std::function<void(Json& document, const Lines& lines)> on_document;
  // If set, it gets the elements of a document that is a list, or of its list `items`, and they
  // are left out of the document. `document` is what has been read of that so far.
  std::function<void(Json& item, int line, const Json& document)> on_item;
};

// Both throw Error with the line, also for a key that is given twice. Types are as in ParseYaml: a
// number that is no plain integer stays text.
void ReadYamlDocuments(std::string_view text, const DocumentVisitor& visitor);
// The documents follow one another, as in JSON Lines. They may hold comments.
void ReadJsonDocuments(std::string_view text, const DocumentVisitor& visitor);

}  // namespace slicepack
