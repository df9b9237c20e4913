#pragma once

#include <string>
#include <vector>

#include "formats/codec/json.h"
#include "simulations/engine/outcome.h"

namespace slicepack {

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

}  // namespace slicepack
