#include "formats/yaml.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>
#include <string>

#include "model/error.h"
#include "model/text.h"

namespace slicepack {
namespace {

class Converter {
 public:
  explicit Converter(size_t text_bytes) : bytes_left_(20 * text_bytes + (size_t{1} << 20)) {}

  Json Convert(const YAML::Node& node, int depth) {
    if (depth > kMaxNesting) Fail(node, fmt::format("nested deeper than {} levels", kMaxNesting));
    Spend(node);
    if (node.IsMap()) return ConvertMap(node, depth);
    if (node.IsScalar()) return ConvertScalar(node);
    if (!node.IsSequence()) return nullptr;
    Json list = Json::array();
    for (const YAML::Node& item : node) list.push_back(Convert(item, depth + 1));
    return list;
  }

 private:
  [[noreturn]] static void Fail(const YAML::Node& node, const std::string& cause) {
    throw YAML::ParserException(node.Mark(), cause);
  }

  void Spend(const YAML::Node& node) {
    const size_t bytes = 1 + node.Scalar().size();
    if (bytes > bytes_left_) Fail(node, "aliases expand to over 20 times the size of the text");
    bytes_left_ -= bytes;
  }

  static Json ConvertScalar(const YAML::Node& node) {
    const std::string& text = node.Scalar();
    if (node.Tag() != "?") return text;
    if (text == "true" || text == "True" || text == "TRUE") return true;
    if (text == "false" || text == "False" || text == "FALSE") return false;
    if (const auto number = ParseInteger(text); number && std::to_string(*number) == text) {
      return *number;
    }
    return text;
  }

  Json ConvertMap(const YAML::Node& node, int depth) {
    Json map = Json::object();
    Json merged = Json::array();
    for (const auto& entry : node) {
      Spend(entry.first);
      const std::string& key = entry.first.Scalar();
      Json value = Convert(entry.second, depth + 1);
      if (key == "<<") {
        if (!value.is_array()) value = Json::array({std::move(value)});
        merged.insert(merged.end(), value.begin(), value.end());
      } else if (!map.emplace(key, std::move(value)).second) {
        Fail(entry.first, fmt::format("the key {} is given twice", Quoted(key)));
      }
    }
    for (const Json& defaults : merged) {
      if (!defaults.is_object()) Fail(node, "<< must name a mapping");
      map.insert(defaults.begin(), defaults.end());
    }
    return map;
  }

  size_t bytes_left_;
};

}  // namespace

Json ParseYaml(std::string_view text) {
  try {
    Json document;
    for (const YAML::Node& node : YAML::LoadAll(std::string(text))) {
      if (node.IsNull()) continue;
      if (!document.is_null()) throw YAML::ParserException(node.Mark(), "expected one document");
      document = Converter(text.size()).Convert(node, 0);
    }
    return document;
  } catch (const YAML::Exception& error) {
    throw Error(fmt::format("line {}: bad YAML: {}", error.mark.line + 1, error.msg));
  }
}

}  // namespace slicepack
