#include "formats/codec/documents.h"

#include <fmt/core.h>

#include <algorithm>
#include <istream>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>

#include "formats/codec/text_buffer.h"
#include "formats/codec/tree_builder.h"
#include "formats/codec/yaml_parsers.h"

namespace slicepack {
namespace {

// Looks for a cause that an editor hides, such as a tab, on or before `line`, counted from 0.
std::string LikelyCause(std::string_view text, int line) {
  std::string cause;
  for (int i = 0; i <= line && !text.empty(); ++i) {
    const std::string_view row = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(row.size() + 1, text.size()));
    if (i < line - 1 && row.find(":\u00A0") == std::string_view::npos) continue;
    if (row.substr(0, row.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
      cause = fmt::format("; line {} is indented with a tab, and YAML needs spaces", i + 1);
    } else if (row.find("\u00A0") != std::string_view::npos) {
      cause = fmt::format("; line {} has a no-break space, and YAML needs a plain one", i + 1);
    } else if (row.starts_with("```")) {
      cause = "; remove the ``` lines of Markdown";
    }
  }
  return cause;
}

// Editors leave tabs on empty lines, before comments and after a list's dash, where they do no harm
// and both parsers refuse them. Returns `text` with spaces there.
std::string WithoutStrayTabs(std::string text) {
  for (size_t row = 0; row < text.size(); row = std::min(text.find('\n', row), text.size()) + 1) {
    const size_t first = std::min(text.find_first_not_of(" \t", row), text.size());
    const auto to_spaces = [&](size_t from) {
      for (size_t i = from; text[i] == ' ' || text[i] == '\t'; ++i) text[i] = ' ';
    };
    if (first == text.size() || text[first] == '#' || text[first] == '\r' || text[first] == '\n') {
      to_spaces(row);
    }
    if (text[first] == '-') to_spaces(first + 1);
  }
  return text;
}

class JsonEvents final : public Json::json_sax_t {
 public:
  JsonEvents(TreeBuilder& tree, TextBuffer& text) : tree_(tree), text_(text) {}

  bool null() override { return Scalar(nullptr); }
  bool boolean(bool value) override { return Scalar(value); }
  bool number_integer(int64_t value) override { return Token(value); }
  bool number_unsigned(uint64_t value) override { return Token(value); }
  bool number_float(double /*value*/, const std::string& typed) override { return Token(typed); }
  bool string(std::string& value) override { return Token(value); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool key(std::string& value) override { return Token(value); }
  bool start_object(size_t /*size*/) override { return Open(Json::object()); }
  bool end_object() override { return Close(); }
  bool start_array(size_t /*size*/) override { return Open(Json::array()); }
  bool end_array() override { return Close(); }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    text_.FailIfCut(tree_);
    // Drop the library's own position, and the input that it quotes at any length.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(cause.starts_with("[json.exception.parse") ? ": " : "] ") + 2);
    tree_.Fail(text_.Line(), cause.substr(0, cause.find("; last read")));
  }

 private:
  // The library keeps all the text since the last string or number, for its messages.
  bool Token(Json value) {
    text_.EndToken();
    return Scalar(std::move(value));
  }
  bool Scalar(Json value) {
    tree_.MoveTo(text_.Line(), text_.offset());
    tree_.Scalar(std::move(value));
    return true;
  }
  bool Open(Json empty) {
    tree_.MoveTo(text_.Line(), text_.offset());
    tree_.Open(std::move(empty));
    return true;
  }
  bool Close() {
    tree_.Close();
    return true;
  }

  TreeBuilder& tree_;
  TextBuffer& text_;
};

}  // namespace

void ReadYamlDocuments(std::string_view text, const DocumentVisitor& visitor) {
  const bool is_lenient = text.size() <= visitor.most_lenient_mib << 20;
  const std::string mended = is_lenient ? WithoutStrayTabs(std::string(text)) : "";
  if (is_lenient) text = mended;
  std::optional<TreeBuilder> tree(std::in_place, "YAML", visitor);
  std::optional<YamlFault> fault = ParseWithLibyaml(text, *tree);
  if (!fault) return;
  if (is_lenient && !fault->is_final) {
    const size_t visits = tree->visits();
    std::optional<YamlFault> second = ParseWithYamlCpp(text, tree.emplace("YAML", visitor, visits));
    if (!second) return;
    // The earlier fault is then only a form that libyaml does not know.
    if (second->line > fault->line) fault = std::move(second);
  }
  tree->Fail(fault->line, fault->cause + LikelyCause(text, fault->line - 1));
}

void ReadJsonDocuments(std::string_view text, const DocumentVisitor& visitor) {
  TextBuffer buffer(text, /*longest_mib=*/4);
  std::istream stream(&buffer);
  TreeBuilder tree("JSON", visitor);
  JsonEvents events(tree, buffer);
  while (!(stream >> std::ws).eof()) {
    Json::sax_parse(stream, &events, Json::input_format_t::json, /*strict=*/false,
                    /*ignore_comments=*/true);
  }
  buffer.FailIfCut(tree);
}

}  // namespace slicepack
