#include "formats/table.h"

#include <algorithm>
#include <utility>

#include "model/text.h"

namespace slicepack {
namespace {

size_t Width(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

void Table::AddRow(std::vector<std::string> cells) {
  widths_.resize(std::max(widths_.size(), cells.size()));
  for (size_t i = 0; i < cells.size(); ++i) widths_[i] = std::max(widths_[i], Width(cells[i]));
  rows_.push_back(std::move(cells));
}

void Table::AddNote(std::string text) { rows_.push_back({std::move(text)}); }

std::string Table::Render() const {
  std::string text;
  for (const auto& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line += row[i];
      if (i + 1 < row.size()) line.append(widths_[i] - Width(row[i]) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += OneLine(line) + '\n';
  }
  return text;
}

}  // namespace slicepack
