#include "formats/codec/tree_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "model/util/error.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

// A value takes up to 160 bytes of memory however short it is in the text, so the size of the text
// bounds neither time nor memory. These do, and no file that a cluster could hold comes near them.
constexpr size_t kMostHeldMib = 16;
constexpr size_t kMostAnchoredValues = 1'000'000;
constexpr size_t kMostCopiedValues = 3'000'000;
constexpr size_t kMostCopiedMib = 64;
constexpr size_t kMostPieces = 600'000;
// A dump has over 10 bytes of text for each value. Short texts may be as dense as they like.
constexpr size_t kLeastBytesPerValue = 6;
constexpr size_t kValuesOfAnyDensity = 500'000;

constexpr size_t kLongestKeyWithLine = 32;
// Noting a line costs more than reading a value, so past this many only rows have theirs noted.
constexpr size_t kMostLinesOfKeys = 100'000;

}  // namespace

struct TreeBuilder::Piece {
  Json value;
  Size size;
  size_t height = 0;
};

struct TreeBuilder::Container {
  Piece piece;
  int line = 0;
  std::string anchor;
  bool holds_items = false;
  std::optional<std::string> key;  // Awaits its value.
  int key_line = 0;
  std::vector<Json> merged;
};

TreeBuilder::TreeBuilder(std::string_view language, const DocumentVisitor& visitor,
                         size_t visits_done)
    : language_(language), visitor_(visitor), visits_done_(visits_done) {}

TreeBuilder::~TreeBuilder() = default;

void TreeBuilder::Fail(int line, std::string_view cause) const {
  throw Error(fmt::format("line {}: bad {}: {:.200}", line, language_, cause));
}

void TreeBuilder::Scalar(Json value, std::string_view anchor) {
  const Size size{.values = AwaitsKey() ? 0U : 1U,
                  .bytes = value.is_string() ? value.get_ref<const std::string&>().size() : 0};
  CountParsed(size);
  Piece piece{.value = std::move(value), .size = size};
  if (!anchor.empty()) Anchor(anchor, piece);
  Add(std::move(piece), line_);
}

void TreeBuilder::Alias(std::string_view anchor) {
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end()) {
    Fail(line_, std::ranges::count(open_, anchor, &Container::anchor) > 0
                    ? "an alias is inside its own anchor"
                    : "an alias has no anchor before it; put quotes round a value that starts "
                      "with *");
  }
  const Piece& piece = *found->second;
  CheckDepth(piece.height);
  CountCopy(piece.size);
  if (held_.values + piece.size.values > visitor_.most_values) {
    Fail(line_,
         fmt::format("aliases expand to more than {} values in one object", visitor_.most_values));
  }
  Hold(piece.size);
  Add(piece, line_);
}

void TreeBuilder::Open(Json empty, std::string_view anchor) {
  CheckDepth(1);
  CountParsed({.values = 1});
  const bool holds_items = empty.is_array() && WouldHoldItems();
  Container& opened = open_.emplace_back();
  opened.piece = {.value = std::move(empty), .size = {.values = 1}, .height = 1};
  opened.line = line_;
  opened.anchor = anchor;
  opened.holds_items = holds_items;
}

void TreeBuilder::Close() {
  Container done = std::move(open_.back());
  open_.pop_back();
  for (Json& defaults : done.merged) {
    if (!defaults.is_object()) Fail(done.line, "<< must name a mapping");
    CountCopy({.values = defaults.size()});
    done.piece.value.get_ref<Json::object_t&>().merge(defaults.get_ref<Json::object_t&>());
  }
  if (!done.anchor.empty()) Anchor(done.anchor, done.piece);
  Add(std::move(done.piece), done.line);
}

bool TreeBuilder::AwaitsKey() const {
  return !open_.empty() && open_.back().piece.value.is_object() && !open_.back().key;
}

// Whether a list that opens now is one whose elements go to on_item.
bool TreeBuilder::WouldHoldItems() const {
  if (!visitor_.on_item) return false;
  return open_.empty() || (open_.back().key == "items" &&
                           (open_.size() == 1 || open_[open_.size() - 2].holds_items));
}

void TreeBuilder::CheckDepth(size_t height) const {
  if (open_.size() + height > kMaxNesting) {
    Fail(line_, fmt::format("nested deeper than {} levels", kMaxNesting));
  }
}

void TreeBuilder::CountParsed(const Size& size) {
  Hold(size);
  parsed_values_ += size.values;
  if (parsed_values_ > kValuesOfAnyDensity + offset_ / kLeastBytesPerValue) {
    Fail(line_, fmt::format("more than {} values have less than {} bytes of text each, the limit",
                            kValuesOfAnyDensity, kLeastBytesPerValue));
  }
}

void TreeBuilder::Hold(const Size& size) {
  held_.Add(size);
  if (held_.values > visitor_.most_values) {
    Fail(line_,
         fmt::format("one object holds more than {} values, the limit", visitor_.most_values));
  }
  if (held_.bytes > kMostHeldMib << 20) {
    Fail(line_, fmt::format("one object holds more than {} MiB of text, the limit", kMostHeldMib));
  }
}

void TreeBuilder::CountCopy(const Size& size) {
  copied_.Add(size);
  if (copied_.values > kMostCopiedValues || copied_.bytes > kMostCopiedMib << 20) {
    Fail(line_, fmt::format("aliases expand to more than {} values or {} MiB, the limit",
                            kMostCopiedValues, kMostCopiedMib));
  }
}

void TreeBuilder::Anchor(std::string_view name, const Piece& piece) {
  // The anchor itself takes as much memory as a value does.
  anchored_.Add({.values = piece.size.values + 1, .bytes = piece.size.bytes + name.size()});
  if (anchored_.values > kMostAnchoredValues || anchored_.bytes > kMostCopiedMib << 20) {
    Fail(line_, fmt::format("anchors and their aliases expand to more than {} values or {} MiB, "
                            "the limit",
                            kMostAnchoredValues, kMostCopiedMib));
  }
  anchors_[std::string(name)] = std::make_unique<Piece>(piece);
}

void TreeBuilder::Add(Piece piece, int line) {
  if (open_.empty() || open_.back().holds_items) return HandOver(piece, line);
  Container& parent = open_.back();
  parent.piece.size.Add(piece.size);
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
    parent.key = piece.value.is_string() ? std::move(piece.value.get_ref<std::string&>())
                                         : ScalarText(piece.value, "a key");
    parent.key_line = line;
  }
}

void TreeBuilder::AddMember(Container& parent, Json value) {
  std::string key = *std::exchange(parent.key, std::nullopt);
  if (key == "<<") {
    if (!value.is_array()) return parent.merged.push_back(std::move(value));
    for (Json& defaults : value) parent.merged.push_back(std::move(defaults));
    return;
  }
  const auto [member, is_new] =
      parent.piece.value.get_ref<Json::object_t&>().try_emplace(std::move(key));
  member->second = std::move(value);
  if (is_new) return;
  // These repeat where files were joined, and the last would hide every object before it.
  const std::string& name = member->first;
  const bool starts_another = open_.size() == 1 && (name == "apiVersion" || name == "kind");
  if (starts_another || !visitor_.on_repeated_key) {
    Fail(parent.key_line,
         fmt::format("the key {} is given twice{}", Quoted(name),
                     starts_another ? "; put a line of --- between documents" : ""));
  }
  if (TakeVisit()) visitor_.on_repeated_key(name, parent.key_line);
}

void TreeBuilder::RecordLine(int line) const {
  if (visitor_.lines == nullptr || open_.size() > 3) return;
  if (visitor_.lines->size() > (open_.size() == 3 ? kMostLinesOfKeys : kMostPieces)) return;
  std::string path;
  for (const Container& container : open_) {
    if (container.holds_items || (container.key && container.key->size() > kLongestKeyWithLine)) {
      return;
    }
    path += '/';
    path += container.key ? *container.key : std::to_string(container.piece.value.size());
  }
  (*visitor_.lines)[path] = line;
}

void TreeBuilder::HandOver(Piece& piece, int line) {
  if (++handed_over_ > kMostPieces) {
    Fail(line, fmt::format("there are more than {} documents or items, the limit", kMostPieces));
  }
  held_.values -= piece.size.values;
  held_.bytes -= piece.size.bytes;
  if (!open_.empty()) {
    const Container& holder = open_[std::max<size_t>(open_.size(), 2) - 2];
    if (TakeVisit()) visitor_.on_item(piece.value, line, holder.piece.value);
    return;
  }
  if (!anchors_.empty()) anchors_ = StringMap<std::unique_ptr<Piece>>();
  anchored_ = {};
  if (piece.value.is_null()) return;
  if (visitor_.lines != nullptr) (*visitor_.lines)[""] = line;
  if (TakeVisit()) visitor_.on_document(piece.value, line);
}

}  // namespace slicepack
