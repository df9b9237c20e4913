// Private to documents.cc and yaml_parsers.cc.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <streambuf>
#include <string_view>

#include "formats/codec/tree_builder.h"

namespace slicepack {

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

}  // namespace slicepack
