#include "simulations/input/csv.h"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <iterator>
#include <memory>

#include "model/util/error.h"
#include "model/util/text.h"

namespace slicepack::input {
namespace {

constexpr std::string_view kCsvSeparators = ",;\t|";
constexpr int kMostLinesAboveHeader = 100;
constexpr size_t kLongestRowKib = 64;
// Twice what a spreadsheet can hold.
constexpr int kMostCsvLines = 2'100'000;

std::string ColumnKey(std::string_view name) {
  std::string key = Lowercase(name);
  std::erase_if(key, [](unsigned char c) { return std::isalnum(c) == 0; });
  return key;
}

// Removes the first line from `text`, and returns it with its ending.
std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size()) + 1);
  text.remove_prefix(line.size());
  return line;
}

// Blank, a comment, or the fence of a table that was copied from Markdown.
bool IsFiller(std::string_view line) {
  return Trim(line).empty() || line.starts_with('#') || line.starts_with("```");
}

// Whether `text` is like 12,000 or 1,200,000, with `mark` for the comma.
bool IsGrouped(std::string_view text, char mark) {
  const size_t first = text.find(mark);
  if (first < 1 || first > 3 || text[0] == '0' || (text.size() - first) % 4 != 0) return false;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool at_mark = i % 4 == first % 4;
    if (at_mark ? text[i] != mark : text[i] < '0' || text[i] > '9') return false;
  }
  return true;
}

}  // namespace

std::optional<CsvHeader> FindCsvHeader(std::string_view text,
                                       std::initializer_list<std::string_view> columns) {
  std::vector<std::string> keys;
  std::ranges::transform(columns, std::back_inserter(keys), ColumnKey);
  const auto is_wanted = [&](const std::string& cell) {
    return std::ranges::count(keys, ColumnKey(cell)) > 0;
  };
  std::string_view rest = text;
  for (int number = 1; number <= kMostLinesAboveHeader && !rest.empty(); ++number) {
    const size_t offset = text.size() - rest.size();
    const std::string_view line = TakeLine(rest);
    // A manifest may hold a table, or a list of these very names.
    if (line.size() > kLongestRowKib << 10 || line.find("apiVersion") != std::string_view::npos)
      break;
    if (IsFiller(Trim(line))) continue;
    for (const char separator : kCsvSeparators) {
      const std::vector<std::string> cells = Split(line, {&separator, 1});
      if (cells.size() > 1 && std::ranges::any_of(cells, is_wanted)) {
        return CsvHeader{offset, number, separator};
      }
    }
  }
  return std::nullopt;
}

CsvReader::CsvReader(std::string_view text, const CsvHeader& header)
    : rest_(text.substr(header.offset)),
      separator_(header.separator),
      line_(header.line),
      next_line_(header.line) {}

bool CsvReader::ReadRecord() {
  struct Record {
    std::vector<std::string>& cells;
    size_t column = 0;
    bool is_complete = false;
  } record{cells_};
  // The empty cells at the end of a row are not kept.
  const auto on_cell = [](void* bytes, size_t size, void* into) {
    Record& row = *static_cast<Record*>(into);
    ++row.column;
    const std::string_view text = size == 0 ? "" : Trim({static_cast<char*>(bytes), size});
    if (text.empty()) return;
    row.cells.resize(row.column - 1);
    row.cells.emplace_back(text);
  };
  const auto on_end = [](int /*last*/, void* of) { static_cast<Record*>(of)->is_complete = true; };

  csv_parser parser;
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  csv_set_delim(&parser, separator_);
  cells_.clear();
  bool is_valid = true;
  bool has_begun = false;
  size_t length = 0;
  while (is_valid && !record.is_complete && !rest_.empty()) {
    if (!has_begun) line_ = next_line_;
    if (next_line_++ > kMostCsvLines) {
      throw Error(fmt::format("there are more than {} lines, the limit", kMostCsvLines));
    }
    const std::string_view line = TakeLine(rest_);
    if (!has_begun && IsFiller(line)) continue;
    if ((length += line.size()) > kLongestRowKib << 10) {
      throw Error(fmt::format("the row is longer than {} KiB, the limit{}", kLongestRowKib,
                              has_begun ? "; is a quotation mark never closed?" : ""));
    }
    has_begun = true;
    is_valid =
        csv_parse(&parser, line.data(), line.size(), on_cell, on_end, &record) == line.size();
  }
  if (!is_valid || csv_fini(&parser, on_cell, on_end, &record) != 0) {
    throw Error("a quotation mark is out of place, or is never closed");
  }
  return has_begun;
}

bool CsvReader::Next() {
  while (ReadRecord()) {
    if (cells_.empty() || cells_ == header_) continue;
    if (header_.empty()) {
      header_ = cells_;
      used_.resize(header_.size());
    }
    if (cells_.size() > header_.size()) {
      throw Error(fmt::format("the row has {} cells, but the header has {}", cells_.size(),
                              header_.size()));
    }
    return true;
  }
  return false;
}

int CsvReader::Find(std::string_view name) {
  int found = -1;
  const std::string key = ColumnKey(name);
  for (size_t i = 0; i < header_.size(); ++i) {
    if (ColumnKey(header_[i]) != key) continue;
    if (found >= 0) throw Error(fmt::format("the column {} is given twice", name));
    found = static_cast<int>(i);
    used_[i] = true;
  }
  return found;
}

int CsvReader::Require(std::string_view name) {
  const int column = Find(name);
  if (column < 0) throw Error(fmt::format("the header has no column {}", name));
  return column;
}

std::vector<std::string> CsvReader::UnusedColumns() const {
  std::vector<std::string> names;
  for (size_t i = 0; i < header_.size(); ++i) {
    if (!used_[i] && !header_[i].empty()) names.push_back(header_[i]);
  }
  return names;
}

std::string_view CsvReader::Text(int column) const {
  return static_cast<size_t>(column) < cells_.size() ? cells_[column] : std::string_view();
}

void CsvReader::Refuse(int column, std::string_view advice) const {
  const std::string_view text = Text(column);
  throw Error(fmt::format("{} is {}; {}", OneLine(header_[column]),
                          text.empty() ? "empty" : Quoted(text), advice));
}

std::optional<double> CsvReader::Number(int column) const {
  std::string text(Text(column));
  if (text.empty()) return std::nullopt;
  for (const std::string_view space : {"\u00A0", "\u202F"}) {
    while (text.size() < 32 && text.find(space) != std::string::npos) {
      text.replace(text.find(space), space.size(), " ");
    }
  }
  if (IsGrouped(text, ' ')) std::erase(text, ' ');
  // Where commas part the cells, they mark no decimals. Elsewhere either mark may mean either.
  if (separator_ == ',') {
    if (IsGrouped(text, ',')) std::erase(text, ',');
  } else if (IsGrouped(text, ',') || IsGrouped(text, '.')) {
    Refuse(column, "that may be thousands or decimals, so write it with no thousands separator");
  } else {
    std::ranges::replace(text, ',', '.');
  }
  double value = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc() || end != last || !std::isfinite(value) || value < 0) {
    Refuse(column, "write a plain number, 0 or more, with no unit or thousands separator");
  }
  return value;
}

int64_t CsvReader::Integer(int column, int64_t most) const {
  if (IsGrouped(Text(column), '.')) Refuse(column, "write a whole number with no point");
  const std::optional<double> value = Number(column);
  if (!value || *value != std::floor(*value) || *value > static_cast<double>(most)) {
    Refuse(column, fmt::format("write a whole number from 0 to {}", most));
  }
  return static_cast<int64_t>(*value);
}

}  // namespace slicepack::input
