// Reading YAML or JSON of any size, a piece at a time. Time is linear in the text, and memory is
// bounded: text that would take much of either is refused. tree_builder.cc has the limits.
#pragma once

#include <cstddef>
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
  std::function<void(Json& document, int line)> on_document;
  // If set, it gets the elements of a document that is a list, and of the list `items` of a
  // document or an item. They are left out of `holder`, which is what has been read of it so far.
  std::function<void(Json& item, int line, const Json& holder)> on_item;
  // If set, a key may be given twice, and its last value counts. Otherwise that is an Error.
  std::function<void(std::string_view key, int line)> on_repeated_key;
  // If set, it gets the lines of a text that has one document.
  Lines* lines = nullptr;
  // The most values that one document or item may hold.
  size_t most_values = 500'000;
  // YAML that kubectl would refuse gets a second, slower reading if it is no longer than this.
  size_t most_lenient_mib = 16;
};

// Both throw Error with the line. Types are as in ParseYaml: a number that is no plain integer
// stays text.
void ReadYamlDocuments(std::string_view text, const DocumentVisitor& visitor);
// The documents follow one another, as in JSON Lines. They may hold comments.
void ReadJsonDocuments(std::string_view text, const DocumentVisitor& visitor);

}  // namespace slicepack
