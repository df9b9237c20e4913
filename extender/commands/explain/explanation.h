// The explanation document of docs/explain.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/codec/json.h"
#include "formats/kubernetes/pod_object.h"
#include "formats/views/table.h"
#include "model/kubernetes/disruption_budget.h"
#include "model/ledger.h"
#include "policies/explain/refusals.h"
#include "policies/explain/remedies.h"
#include "policies/scoring/scorer.h"

namespace slicepack {

struct Situation {
  const Ledger& ledger;
  const DisruptionBudgets& budgets;
  const Scorer& scorer;
  std::string policy;
  int64_t now_s = 0;
  RuntimeSigns runtime_signs;
};

// What would become of the pod if it were tried now; or, if it has a node, where it is. `notes` are
// sentences that the caller has to add.
Json Explain(const PodObject& object, const Situation& situation, std::vector<std::string> notes);

// One pod's explanation document, for a terminal. It names at most `most_nodes` for each reason.
std::string RenderExplanation(const Json& document, size_t most_nodes, Colors colors);

// The functions below make the sentences that the document holds.

// Returns the unit's name in the JSON document, such as "memoryMiB".
std::string_view UnitName(Shortage::Of what);
// "needs 12Gi; the most free is 7.5Gi, on n1 GPU 0".
std::string ShortageText(const Shortage& shortage, const Fit& fit, const Pod& pod);

struct RemedyWords {
  std::string_view name;  // For JSON.
  std::string text;
};
RemedyWords WordsOf(const Remedy& remedy, const Pod& pod);

}  // namespace slicepack
