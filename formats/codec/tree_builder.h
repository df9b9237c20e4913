// Private to documents.cc and its parsers: makes documents of a parser's events, within limits on
// their size.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/codec/documents.h"
#include "formats/codec/json.h"
#include "model/util/string_map.h"

namespace slicepack {

class TreeBuilder {
 public:
  // `language` is for messages. It and `visitor` must outlive this. The first `visits_done`
  // calls of the visitor are left out, because an earlier reading of the text has made them.
  TreeBuilder(std::string_view language, const DocumentVisitor& visitor, size_t visits_done = 0);
  ~TreeBuilder();

  // Says where in the text the next event is.
  void MoveTo(int line, size_t offset) {
    line_ = line;
    offset_ = offset;
  }

  // The events. In a mapping, keys and values come in turn. An empty `anchor` is none.
  void Scalar(Json value, std::string_view anchor = {});
  void Alias(std::string_view anchor);
  void Open(Json empty, std::string_view anchor = {});
  void Close();

  size_t visits() const { return visits_; }
  [[noreturn]] void Fail(int line, std::string_view cause) const;

 private:
  struct Size {
    size_t values = 0;
    size_t bytes = 0;  // Of its keys and strings.

    void Add(const Size& other) {
      values += other.values;
      bytes += other.bytes;
    }
  };
  struct Piece;
  struct Container;

  bool TakeVisit() { return ++visits_ > visits_done_; }
  bool AwaitsKey() const;
  bool WouldHoldItems() const;
  void CheckDepth(size_t height) const;
  void CountParsed(const Size& size);
  void Hold(const Size& size);
  void CountCopy(const Size& size);
  void Anchor(std::string_view name, const Piece& piece);
  void Add(Piece piece, int line);
  void AddMember(Container& parent, Json value);
  void RecordLine(int line) const;
  void HandOver(Piece& piece, int line);

  std::string_view language_;
  const DocumentVisitor& visitor_;
  size_t visits_done_;
  size_t visits_ = 0;
  int line_ = 1;
  size_t offset_ = 0;
  std::vector<Container> open_;
  StringMap<std::unique_ptr<Piece>> anchors_;

  Size held_;      // By the containers that are open.
  Size anchored_;  // By the anchors of this document.
  Size copied_;    // By all aliases and merges so far.
  size_t parsed_values_ = 0;
  size_t handed_over_ = 0;
};

}  // namespace slicepack
