// A study's results as JSON, as text and as a page.
#pragma once

#include <optional>
#include <string>

#include <vector>
#include "formats/codec/json.h"
#include "simulations/engine/outcome.h"
#include "simulations/study.h"

namespace slicepack {

// The results document of docs/simulator.md. Each policy's figures are means over the seeds.
Json ResultsDocument(const Study& study);

// Rounds to four places, and writes a whole number without a point.
Json Figure(std::optional<double> value);
Json TextOrNull(const std::string& text);

// A row of the results, with a cell for each policy; or a heading, with none.
struct ResultRow {
  std::string label;
  std::vector<std::string> cells;
};

// Each of these takes a ResultsDocument. A sentence that says what was simulated:
std::string DescribeStudy(const Json& results);
// The figures in words, less those that say nothing. The first row names the policies.
std::vector<ResultRow> ResultRows(const Json& results);
// Renders the sentence and the rows for a terminal.
std::string RenderResults(const Json& results);

// The CSV pod,node,gpus.
std::string RenderPlacements(const std::vector<Outcome::Row>& rows);

// The page of --report: the results, the allocation curves and each policy's GPU map. The maps are
// empty unless the study kept its details.
std::string RenderReport(const Study& study);

}  // namespace slicepack
