// Private to ReadInputs: CSV as people and spreadsheets save it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slicepack::input {

struct CsvHeader {
  size_t offset = 0;
  int line = 1;
  char separator = ',';
};

// The first of the top lines that has one of `columns` among its cells. Here and below, a column's
// name is compared by its letters and digits alone, in any case.
std::optional<CsvHeader> FindCsvHeader(std::string_view text,
                                       std::initializer_list<std::string_view> columns);

// Reads the rows under a header, one at a time. It skips blank rows, comments and repeats of the
// header. Every Error is without the line: see line().
class CsvReader {
 public:
  // `text` must outlive this.
  CsvReader(std::string_view text, const CsvHeader& header);

  // Moves to the header, and then to each row; false at the end.
  bool Next();
  // Where the current row starts.
  int line() const { return line_; }

  // The index of a column, or -1. Require throws instead.
  int Find(std::string_view name);
  int Require(std::string_view name);
  // The names of the columns that were not looked for.
  std::vector<std::string> UnusedColumns() const;

  // Returns the trimmed cell, or "" for a column of -1.
  std::string_view Text(int column) const;
  // Reads a whole number from 0 to `most`.
  int64_t Integer(int column, int64_t most) const;
  // Reads a number of at least 0. Returns nothing if the cell is empty.
  std::optional<double> Number(int column) const;

 private:
  bool ReadRecord();
  [[noreturn]] void Refuse(int column, std::string_view advice) const;

  std::string_view rest_;
  char separator_;
  int line_;
  int next_line_;
  std::vector<std::string> header_;
  std::vector<bool> used_;
  std::vector<std::string> cells_;
};

}  // namespace slicepack::input
