#include "formats/codec/yaml_parsers.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>
#include <yaml.h>

#include <algorithm>
#include <array>
#include <istream>
#include <memory>
#include <new>
#include <nlohmann/json.hpp>
#include <utility>

#include "formats/codec/text_buffer.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

int LineAt(std::string_view text, size_t offset) {
  return 1 + static_cast<int>(std::ranges::count(text.substr(0, offset), '\n'));
}

// `is_plain` says that the scalar has no quotes and no tag.
Json TypedScalar(std::string_view text, std::string_view tag, bool is_plain) {
  if (!is_plain && tag != YAML_INT_TAG && tag != YAML_BOOL_TAG && tag != YAML_NULL_TAG) return text;
  if (text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL") {
    return nullptr;
  }
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  if (const auto number = ParseInteger(text); number && std::to_string(*number) == text) {
    return *number;
  }
  return text;
}

// libyaml takes quadratic time over these directives, and kubectl cannot read them either.
std::optional<YamlFault> FindTagDirective(std::string_view text) {
  for (size_t at = text.find("%TAG"); at != std::string_view::npos;
       at = text.find("%TAG", at + 1)) {
    const std::string_view before = text.substr(0, at);
    const auto follows = [&](std::string_view end) { return before.ends_with(end); };
    if (before.empty() || before == "\uFEFF" ||
        std::ranges::any_of(std::array{"\n", "\r", "\u0085", "\u2028", "\u2029"}, follows)) {
      return YamlFault{LineAt(text, at), "%TAG directives are not supported"};
    }
  }
  return std::nullopt;
}

std::string_view ViewOf(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

Json ScalarOf(const yaml_event_t& event) {
  const auto& scalar = event.data.scalar;
  return TypedScalar({reinterpret_cast<const char*>(scalar.value), scalar.length},
                     ViewOf(scalar.tag),
                     scalar.tag == nullptr && scalar.style == YAML_PLAIN_SCALAR_STYLE);
}

void PassOn(const yaml_event_t& event, TreeBuilder& tree) {
  switch (event.type) {
    case YAML_SCALAR_EVENT:
      return tree.Scalar(ScalarOf(event), ViewOf(event.data.scalar.anchor));
    case YAML_ALIAS_EVENT:
      return tree.Alias(ViewOf(event.data.alias.anchor));
    case YAML_SEQUENCE_START_EVENT:
      return tree.Open(Json::array(), ViewOf(event.data.sequence_start.anchor));
    case YAML_MAPPING_START_EVENT:
      return tree.Open(Json::object(), ViewOf(event.data.mapping_start.anchor));
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
      return tree.Close();
    default:
      return;
  }
}

// libyaml's messages never quote the text, which may be secret.
YamlFault FaultOf(const yaml_parser_t& parser, std::string_view text) {
  if (parser.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
  if (parser.error == YAML_READER_ERROR) {
    return {LineAt(text, parser.problem_offset),
            fmt::format("{}; save the file as plain text in UTF-8", parser.problem)};
  }
  YamlFault fault{static_cast<int>(parser.problem_mark.line) + 1, parser.problem};
  const int start = static_cast<int>(parser.context_mark.line) + 1;
  // yaml-cpp takes all the lines after a quotation mark that is never closed for one string.
  fault.is_final = fault.cause == "found unexpected end of stream" &&
                   start < LineAt(text, text.find_last_not_of(" \t\r\n"));
  if (parser.context != nullptr && start != fault.line) {
    fault.cause += fmt::format(" {} from line {}", parser.context, start);
  }
  return fault;
}

class YamlCppEvents final : public YAML::EventHandler {
 public:
  YamlCppEvents(TreeBuilder& tree, TextBuffer& text) : tree_(tree), text_(text) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp would yield empty documents for ever.
    if (std::exchange(start_, mark.pos) == mark.pos) throw YAML::Exception(mark, "unexpected text");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    TreeAt(mark).Scalar(nullptr, NameOf(anchor));
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    TreeAt(mark).Alias(NameOf(anchor));
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    TreeAt(mark, tag).Scalar(TypedScalar(text, tag, tag == "?"), NameOf(anchor));
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    TreeAt(mark, tag).Open(Json::array(), NameOf(anchor));
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    TreeAt(mark, tag).Open(Json::object(), NameOf(anchor));
  }
  void OnSequenceEnd() override { Tree().Close(); }
  void OnMapEnd() override { Tree().Close(); }

  // Throws if the parser has taken the early end of the stream for the end of the text.
  TreeBuilder& Tree() {
    if (text_.is_cut()) throw YAML::Exception(YAML::Mark::null_mark(), "");
    text_.EndToken();
    return tree_;
  }

 private:
  static std::string NameOf(YAML::anchor_t anchor) {
    return anchor == YAML::NullAnchor ? "" : std::to_string(anchor);
  }

  TreeBuilder& TreeAt(const YAML::Mark& mark, std::string_view tag = {}) {
    // The prefix of a %TAG directive is copied at each use.
    constexpr size_t kLongestTag = 1024;
    if (tag.size() > kLongestTag) throw YAML::Exception(mark, "a tag is too long");
    tree_.MoveTo(mark.line + 1, mark.pos);
    return Tree();
  }

  TreeBuilder& tree_;
  TextBuffer& text_;
  int start_ = -1;
};

}  // namespace

std::optional<YamlFault> ParseWithLibyaml(std::string_view text, TreeBuilder& tree) {
  if (std::optional<YamlFault> fault = FindTagDirective(text)) return fault;
  TextBuffer buffer(text, /*longest_mib=*/16);
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc();
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> owner(&parser, yaml_parser_delete);
  const auto read = [](void* from, unsigned char* bytes, size_t most, size_t* size) {
    TextBuffer& source = *static_cast<TextBuffer*>(from);
    *size = source.sgetn(reinterpret_cast<char*>(bytes), static_cast<std::streamsize>(most));
    return source.is_cut() ? 0 : 1;
  };
  yaml_parser_set_input(&parser, read, &buffer);
  while (true) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) {
      buffer.FailIfCut(tree);
      return FaultOf(parser, text);
    }
    const std::unique_ptr<yaml_event_t, void (*)(yaml_event_t*)> held(&event, yaml_event_delete);
    if (event.type == YAML_STREAM_END_EVENT) return std::nullopt;
    buffer.EndToken();
    tree.MoveTo(static_cast<int>(event.start_mark.line) + 1, event.start_mark.index);
    PassOn(event, tree);
  }
}

std::optional<YamlFault> ParseWithYamlCpp(std::string_view text, TreeBuilder& tree) {
  // It scans a whole flow collection before its first event, at up to 240 bytes a character.
  TextBuffer buffer(text, /*longest_mib=*/1);
  std::istream stream(&buffer);
  YamlCppEvents events(tree, buffer);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(events)) {
    }
    events.Tree();
    return std::nullopt;
  } catch (const YAML::Exception& error) {
    return YamlFault{buffer.is_cut() ? 0 : error.mark.line + 1, error.msg};
  }
}

}  // namespace slicepack
