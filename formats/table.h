#pragma once

#include <string>
#include <vector>

namespace slicepack {

// Rows of text in aligned columns, as kubectl prints them. Control characters become spaces, so
// that no text from a cluster or a file can drive the terminal.
class Table {
 public:
  void AddRow(std::vector<std::string> cells);
  // A line of its own, which takes no part in the alignment.
  void AddNote(std::string text);
  std::string Render() const;

 private:
  std::vector<std::vector<std::string>> rows_;
  std::vector<size_t> widths_;
};

}  // namespace slicepack
