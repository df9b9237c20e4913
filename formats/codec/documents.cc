#include "formats/codec/documents.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <istream>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "model/util/error.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

// A stream over text that is not copied.
class TextBuffer : public std::streambuf {
 public:
  explicit TextBuffer(std::string_view text) {
    char* const first = const_cast<char*>(text.data());
    setg(first, first, first + text.size());
  }

  // The line of the last character that was read.
  int Line() {
    const char* const last = std::max(eback(), gptr() - 1);
    line_ += static_cast<int>(std::count(counted_ == nullptr ? eback() : counted_, last, '\n'));
    counted_ = last;
    return line_;
  }

 private:
  const char* counted_ = nullptr;
  int line_ = 1;
};

// Makes documents of a parser's events. In a mapping, the values added are keys and values in turn.
class TreeBuilder {
 public:
  TreeBuilder(std::string_view language, size_t text_bytes, const DocumentVisitor& visitor)
      : language_(language), visitor_(visitor), copy_budget_(20 * text_bytes + (size_t{1} << 20)) {}

  [[noreturn]] void Fail(int line, std::string_view cause) const {
    throw Error(fmt::format("line {}: bad {}: {:.200}", line, language_, cause));
  }

  // An `anchor` of 0 is none.
  void Scalar(Json value, int line, size_t anchor = 0) {
    const size_t bytes = value.is_string() ? value.get_ref<const std::string&>().size() : 0;
    Add({.value = std::move(value), .weight = 1 + bytes}, line, anchor);
  }

  void Alias(size_t anchor, int line) {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) Fail(line, "an alias is inside its own anchor");
    CheckDepth(found->second.height, line);
    Add(Copy(found->second, line), line, 0);
  }

  void Open(Json empty, int line, size_t anchor = 0) {
    CheckDepth(1, line);
    const bool holds_items = visitor_.on_item && empty.is_array() &&
                             (open_.empty() || (open_.size() == 1 && open_[0].key == "items"));
    open_.push_back({.piece = {.value = std::move(empty), .height = 1},
                     .line = line,
                     .anchor = anchor,
                     .holds_items = holds_items});
  }

  void Close() {
    Container done = std::move(open_.back());
    open_.pop_back();
    for (const Json& defaults : done.merged) {
      if (!defaults.is_object()) Fail(done.line, "<< must name a mapping");
      done.piece.value.insert(defaults.begin(), defaults.end());
    }
    Add(std::move(done.piece), done.line, done.anchor);
  }

 private:
  struct Piece {
    Json value;
    size_t weight = 1;  // About its size as text.
    size_t height = 0;
  };
  struct Container {
    Piece piece;
    int line = 0;
    size_t anchor = 0;
    bool holds_items = false;
    std::optional<std::string> key;  // Awaits its value.
    int key_line = 0;
    std::vector<Json> merged;
  };

  void CheckDepth(size_t height, int line) const {
    if (open_.size() + height > kMaxNesting) {
      Fail(line, fmt::format("nested deeper than {} levels", kMaxNesting));
    }
  }

  Piece Copy(const Piece& piece, int line) {
    if (piece.weight > copy_budget_) {
      Fail(line, "aliases expand to over 20 times the size of the text");
    }
    copy_budget_ -= piece.weight;
    return piece;
  }

  void Add(Piece piece, int line, size_t anchor) {
    if (anchor != 0) anchors_[anchor] = Copy(piece, line);
    if (open_.empty()) return Finish(piece.value, line);
    Container& parent = open_.back();
    if (parent.holds_items) return visitor_.on_item(piece.value, line, open_[0].piece.value);
    parent.piece.weight += piece.weight;
    parent.piece.height = std::max(parent.piece.height, piece.height + 1);
    if (parent.piece.value.is_array()) {
      RecordLine(line);
      parent.piece.value.push_back(std::move(piece.value));
    } else if (parent.key) {
      RecordLine(parent.key_line);
      AddMember(parent, std::move(piece.value));
    } else {
      if (piece.value.is_structured()) {
        Fail(line, "a key is a list or mapping; if this is a template, render it first");
      }
      parent.key = ScalarText(piece.value, "a key");
      parent.key_line = line;
    }
  }

  void AddMember(Container& parent, Json value) const {
    const std::string key = *std::exchange(parent.key, std::nullopt);
    if (key == "<<" && value.is_array()) {
      for (Json& defaults : value) parent.merged.push_back(std::move(defaults));
    } else if (key == "<<") {
      parent.merged.push_back(std::move(value));
    } else if (!parent.piece.value.emplace(key, std::move(value)).second) {
      Fail(parent.key_line,
           fmt::format("the key {} is given twice{}", Quoted(key),
                       key == "apiVersion" ? "; put a line of --- between documents" : ""));
    }
  }

  void RecordLine(int line) {
    if (open_.size() > 3 || std::ranges::any_of(open_, &Container::holds_items)) return;
    std::string path;
    for (const Container& container : open_) {
      path += '/';
      path += container.key ? container.key->substr(0, 256)
                            : std::to_string(container.piece.value.size());
    }
    lines_[path] = line;
  }

  void Finish(Json& document, int line) {
    Lines lines = std::exchange(lines_, {});
    lines[""] = line;
    anchors_.clear();
    if (!document.is_null()) visitor_.on_document(document, lines);
  }

  std::string_view language_;
  const DocumentVisitor& visitor_;
  size_t copy_budget_;
  std::vector<Container> open_;
  std::map<size_t, Piece> anchors_;
  Lines lines_;
};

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

class YamlEvents : public YAML::EventHandler {
 public:
  explicit YamlEvents(TreeBuilder& tree) : tree_(tree) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp would yield empty documents for ever.
    if (std::exchange(start_, mark.pos) == mark.pos) tree_.Fail(mark.line + 1, "unexpected text");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    tree_.Scalar(nullptr, mark.line + 1, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    tree_.Alias(anchor, mark.line + 1);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    tree_.Scalar(tag == "?" ? Unquoted(text) : Json(text), mark.line + 1, anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    tree_.Open(Json::array(), mark.line + 1, anchor);
  }
  void OnSequenceEnd() override { tree_.Close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    tree_.Open(Json::object(), mark.line + 1, anchor);
  }
  void OnMapEnd() override { tree_.Close(); }

 private:
  static Json Unquoted(const std::string& text) {
    if (text == "true" || text == "True" || text == "TRUE") return true;
    if (text == "false" || text == "False" || text == "FALSE") return false;
    if (const auto number = ParseInteger(text); number && std::to_string(*number) == text) {
      return *number;
    }
    return text;
  }

  TreeBuilder& tree_;
  int start_ = -1;
};

class JsonEvents final : public Json::json_sax_t {
 public:
  JsonEvents(TreeBuilder& tree, TextBuffer& text) : tree_(tree), text_(text) {}

  bool null() override { return Scalar(nullptr); }
  bool boolean(bool value) override { return Scalar(value); }
  bool number_integer(int64_t value) override { return Scalar(value); }
  bool number_unsigned(uint64_t value) override { return Scalar(value); }
  bool number_float(double /*value*/, const std::string& typed) override { return Scalar(typed); }
  bool string(std::string& value) override { return Scalar(value); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool key(std::string& value) override { return Scalar(value); }
  bool start_object(size_t /*size*/) override { return Open(Json::object()); }
  bool end_object() override { return Close(); }
  bool start_array(size_t /*size*/) override { return Open(Json::array()); }
  bool end_array() override { return Close(); }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    // Drop the library's own position, and the input that it quotes at any length.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(cause.starts_with("[json.exception.parse") ? ": " : "] ") + 2);
    tree_.Fail(text_.Line(), cause.substr(0, cause.find("; last read")));
  }

 private:
  bool Scalar(Json value) {
    tree_.Scalar(std::move(value), text_.Line());
    return true;
  }
  bool Open(Json empty) {
    tree_.Open(std::move(empty), text_.Line());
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
  TextBuffer buffer(text);
  std::istream stream(&buffer);
  TreeBuilder tree("YAML", text.size(), visitor);
  YamlEvents events(tree);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(events)) {
    }
  } catch (const YAML::Exception& error) {
    tree.Fail(error.mark.line + 1, error.msg + LikelyCause(text, error.mark.line));
  }
}

void ReadJsonDocuments(std::string_view text, const DocumentVisitor& visitor) {
  TextBuffer buffer(text);
  std::istream stream(&buffer);
  TreeBuilder tree("JSON", text.size(), visitor);
  JsonEvents events(tree, buffer);
  while (!(stream >> std::ws).eof()) {
    Json::sax_parse(stream, &events, Json::input_format_t::json, /*strict=*/false,
                    /*ignore_comments=*/true);
  }
}

}  // namespace slicepack
