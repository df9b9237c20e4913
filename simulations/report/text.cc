#include "simulations/report/report.h"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <utility>

#include "formats/codec/messages.h"
#include "formats/views/table.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

constexpr size_t kMostListedAsText = 20;

std::string RenderSentences(const std::string& heading, const std::vector<std::string>& sentences) {
  if (sentences.empty()) return "";
  std::string text = "\n" + heading + ":\n";
  for (const std::string& sentence : sentences) text += "- " + OneLine(sentence) + "\n";
  return text;
}

std::string RenderRows(std::vector<ResultRow> rows) {
  Table table;
  table.AddNote("");
  std::string indent;
  for (ResultRow& row : rows) {
    if (row.cells.empty()) {
      table.AddNote("");
      table.AddNote(row.label + ":");
      indent = "  ";
      continue;
    }
    row.cells.insert(row.cells.begin(), indent + row.label);
    table.AddRow(std::move(row.cells));
  }
  return table.Render();
}

std::string RenderListing(Listing listing) {
  if (listing.total == 0) return "";
  const size_t left_out = listing.total - listing.rows.size();
  for (std::string& column : listing.columns) {
    for (char& letter : column) letter = static_cast<char>(std::toupper(letter));
  }
  if (!listing.columns.empty()) listing.rows.insert(listing.rows.begin(), listing.columns);
  Table table;
  table.AddNote("");
  table.AddNote(listing.title + ":");
  for (std::vector<std::string>& row : listing.rows) {
    row[0].insert(0, "  ");
    table.AddRow(std::move(row));
  }
  if (left_out > 0) table.AddNote(fmt::format("  and {} more; see --output json", left_out));
  return table.Render();
}

// A spreadsheet would run a cell that starts like a formula.
std::string CsvCell(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
  csv_write(quoted.data(), quoted.size(), text.data(), text.size());
  return quoted;
}

}  // namespace

std::string RenderIgnored(const std::vector<std::string>& warnings) {
  return RenderSentences("Ignored or assumed in the input", warnings);
}

std::string RenderResults(const Json& results) {
  const Json& first = results["results"][0];
  std::string text = DescribeStudy(results) + "\n" +
                     RenderSentences("Findings", results["findings"]) +
                     RenderIgnored(results["warnings"]) + RenderRows(ResultRows(results));
  // The names are those of one seed and, but for the events' nodes, of one policy.
  if (first["runs"].size() > 1) return text;
  text += RenderListing(EventListing(first, kMostListedAsText));
  if (results["results"].size() > 1) return text;
  for (Listing& listing : ListingsOf(first, kMostListedAsText)) {
    text += RenderListing(std::move(listing));
  }
  return text;
}

std::string RenderPlacements(const std::vector<Outcome::Row>& rows) {
  std::string csv = "pod,node,gpus\n";
  for (const Outcome::Row& row : rows) {
    csv += fmt::format("{},{},{}\n", CsvCell(row.pod), CsvCell(row.node), fmt::join(row.gpus, ";"));
  }
  return csv;
}

}  // namespace slicepack
