#include "formats/views/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/util/text.h"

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

std::string Table::Render(Colors colors) const {
  std::string text;
  for (size_t r = 0; r < rows_.size(); ++r) {
    const std::vector<std::string>& row = rows_[r];
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const auto tint = colors == Colors::kOn ? tints_.find({r, i}) : tints_.end();
      line += tint == tints_.end() ? OneLine(row[i])
                                   : fmt::format("\x1b[{}m{}\x1b[0m",
                                                 static_cast<int>(tint->second), OneLine(row[i]));
      if (i + 1 < row.size()) line.append(widths_[i] - Width(row[i]) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + '\n';
  }
  return text;
}

}  // namespace slicepack
