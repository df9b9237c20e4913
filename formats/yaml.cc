#include "formats/yaml.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "formats/documents.h"
#include "model/error.h"

namespace slicepack {

Json ParseYaml(std::string_view text) {
  Lines lines;
  return ParseYaml(text, lines);
}

Json ParseYaml(std::string_view text, Lines& lines) {
  Json only;
  const auto keep = [&](Json& document, const Lines& its_lines) {
    if (!only.is_null()) {
      throw Error(fmt::format("line {}: bad YAML: expected one document", its_lines.at("")));
    }
    only = std::move(document);
    lines = its_lines;
  };
  ReadYamlDocuments(text, {.on_document = keep});
  return only;
}

}  // namespace slicepack
