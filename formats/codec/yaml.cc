#include "formats/codec/yaml.h"

#include <fmt/core.h>
#include <yaml-cpp/emitter.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "model/util/error.h"

namespace slicepack {
namespace {

void Emit(const Json& value, YAML::Emitter& out) {
  if (value.is_structured() && value.empty()) out << YAML::Flow;
  if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& [key, member] : value.items()) Emit(member, out << key);
    out << YAML::EndMap;
  } else if (value.is_array()) {
    out << YAML::BeginSeq;
    for (const Json& element : value) Emit(element, out);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    out << YAML::DoubleQuoted << value.get_ref<const std::string&>();
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    out << DumpJson(value);
  }
}

}  // namespace

std::string DumpYaml(const Json& value) {
  YAML::Emitter out;
  Emit(value, out);
  return std::string(out.c_str()) + "\n";
}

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
