#include "formats/codec/warning_tally.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/codec/messages.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

constexpr size_t kMostTallyRows = 100;
constexpr size_t kMostListed = 50;

std::string Shortened(std::string_view text) { return OneLine(fmt::format("{:.1000}", text)); }

}  // namespace

void WarningTally::Count(std::string_view cause, std::string_view noun, std::string_view example) {
  auto row = std::ranges::find(rows_, cause, &Row::cause);
  if (row == rows_.end()) {
    if (rows_.size() == kMostTallyRows) {
      ++unrecorded_;
      return;
    }
    row = rows_.insert(row, {std::string(cause), std::string(noun), Shortened(example)});
  }
  ++row->count;
}

void WarningTally::List(std::string_view cause, std::string_view item) {
  std::set<std::string>& items = lists_[std::string(cause)];
  if (items.size() <= kMostListed) items.insert(Shortened(item));
}

std::vector<std::string> WarningTally::Warnings() const {
  std::vector<std::string> warnings;
  warnings.reserve(rows_.size() + lists_.size() + 1);
  for (const Row& row : rows_) {
    warnings.push_back(fmt::format("{} ({} {}{} {})", row.cause, row.count, row.noun,
                                   row.count == 1 ? ":" : "s, such as", row.example));
  }
  if (unrecorded_ > 0) warnings.push_back("and " + Counted(unrecorded_, "more warning"));
  for (const auto& [cause, items] : lists_) {
    warnings.push_back(fmt::format("{}: {}{}", cause,
                                   SomeOf({items.begin(), items.end()}, items.size()),
                                   items.size() > kMostListed ? ", and perhaps others" : ""));
  }
  return warnings;
}

}  // namespace slicepack
