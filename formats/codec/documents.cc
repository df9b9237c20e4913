#include "formats/codec/documents.h"

#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <istream>
#include <memory>
#include <new>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>

#include "formats/codec/tree_builder.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

// A stream over text that is not copied. A parser keeps several copies of the token that it is in,
// so the stream ends early if `longest_mib` pass with no call of EndToken.
class TextBuffer : public std::streambuf {
 public:
  TextBuffer(std::string_view text, size_t longest_mib) : text_(text), longest_mib_(longest_mib) {
    char* const first = const_cast<char*>(text.data());
    setg(first, first, first);
  }

  size_t offset() const { return gptr() - eback(); }
  bool is_cut() const { return is_cut_; }
  void EndToken() { token_end_ = offset(); }

  // The line of the last character that was read.
  int Line() {
    const size_t last = std::max<size_t>(offset(), 1) - 1;
    line_ += static_cast<int>(std::count(eback() + counted_, eback() + last, '\n'));
    counted_ = last;
    return line_;
  }

  void FailIfCut(const TreeBuilder& tree) {
    if (!is_cut_) return;
    tree.Fail(Line(), fmt::format("a value, or the space between two, is longer than {} MiB, the "
                                  "limit",
                                  longest_mib_));
  }

 private:
  int_type underflow() override {
    constexpr size_t kWindow = 65536;
    if (offset() == text_.size()) return traits_type::eof();
    is_cut_ |= offset() - token_end_ > longest_mib_ << 20;
    if (is_cut_) return traits_type::eof();
    setg(eback(), gptr(), gptr() + std::min(kWindow, text_.size() - offset()));
    return traits_type::to_int_type(*gptr());
  }

  std::string_view text_;
  size_t longest_mib_;
  size_t token_end_ = 0;
  bool is_cut_ = false;
  size_t counted_ = 0;
  int line_ = 1;
};

int LineAt(std::string_view text, size_t offset) {
  return 1 + static_cast<int>(std::ranges::count(text.substr(0, offset), '\n'));
}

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

// libyaml refuses some things that editors leave, and that do no harm: a tab on an empty line,
// before a comment or after a list's dash, and a comment that is not UTF-8. Returns `text` without
// them, or nothing if it is too long to have been written by hand.
std::optional<std::string> WithoutEditorsLeavings(std::string_view text) {
  if (text.size() > size_t{16} << 20) return std::nullopt;
  std::string mended;
  mended.reserve(text.size());
  while (!text.empty()) {
    std::string row(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(row.size());
    const size_t first = std::min(row.find_first_not_of(" \t"), row.size());
    const std::string_view rest = std::string_view(row).substr(first);
    const auto to_spaces = [&](size_t from) {
      for (size_t i = from; row[i] == ' ' || row[i] == '\t'; ++i) row[i] = ' ';
    };
    if (rest.empty() || rest.find_first_of("#\r\n") == 0) to_spaces(0);
    if (rest.starts_with('-')) to_spaces(first + 1);
    const size_t comment = rest.starts_with('#') ? first : std::min(row.find(" #"), row.size());
    const std::string tail = row.substr(comment);
    mended.append(row, 0, comment);
    // Writing it as JSON replaces only the bytes that are not UTF-8.
    const bool is_ascii = std::ranges::all_of(tail, [](unsigned char c) { return c < 0x80; });
    mended += is_ascii ? tail : Json::parse(DumpJson(tail)).get<std::string>();
  }
  return mended;
}

// libyaml takes quadratic time over these directives, and kubectl cannot read them either.
void RefuseTagDirectives(std::string_view text, const TreeBuilder& tree) {
  for (size_t at = text.find("%TAG"); at != std::string_view::npos;
       at = text.find("%TAG", at + 1)) {
    const std::string_view before = text.substr(0, at);
    const auto follows = [&](std::string_view end) { return before.ends_with(end); };
    if (before.empty() || before == "\uFEFF" ||
        std::ranges::any_of(std::array{"\n", "\r", "\u0085", "\u2028", "\u2029"}, follows)) {
      tree.Fail(LineAt(text, at), "%TAG directives are not supported");
    }
  }
}

std::string_view ViewOf(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

Json ScalarOf(const yaml_event_t& event) {
  const auto& scalar = event.data.scalar;
  const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
  const std::string_view tag = ViewOf(scalar.tag);
  const bool has_type = tag.empty()
                            ? scalar.style == YAML_PLAIN_SCALAR_STYLE
                            : tag == YAML_INT_TAG || tag == YAML_BOOL_TAG || tag == YAML_NULL_TAG;
  if (!has_type) return text;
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
[[noreturn]] void FailAsParser(const yaml_parser_t& parser, std::string_view text,
                               const TreeBuilder& tree) {
  if (parser.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
  if (parser.error == YAML_READER_ERROR) {
    tree.Fail(LineAt(text, parser.problem_offset),
              fmt::format("{}; save the file as plain text in UTF-8", parser.problem));
  }
  const int line = static_cast<int>(parser.problem_mark.line);
  std::string cause = parser.problem;
  if (parser.context != nullptr && parser.context_mark.line != parser.problem_mark.line) {
    cause += fmt::format(" {} from line {}", parser.context, parser.context_mark.line + 1);
  }
  tree.Fail(line + 1, cause + LikelyCause(text, line));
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
  const std::optional<std::string> mended = WithoutEditorsLeavings(text);
  if (mended) text = *mended;
  TextBuffer buffer(text, /*longest_mib=*/16);
  TreeBuilder tree("YAML", visitor);
  RefuseTagDirectives(text, tree);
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
      FailAsParser(parser, text, tree);
    }
    const std::unique_ptr<yaml_event_t, void (*)(yaml_event_t*)> held(&event, yaml_event_delete);
    if (event.type == YAML_STREAM_END_EVENT) return;
    buffer.EndToken();
    tree.MoveTo(static_cast<int>(event.start_mark.line) + 1, event.start_mark.index);
    PassOn(event, tree);
  }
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
