// The sentences and lists that an explanation document holds.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "formats/codec/json.h"
#include "policies/explain/refusals.h"
#include "policies/explain/remedies.h"

namespace slicepack {

// The nodes that refuse the pod, by reason. `miss` is of the same nodes, and its reason is first.
Json RefusalDocuments(std::span<const NodeState* const> nodes, const Pod& pod,
                      const NearestMiss& miss);

// For a pod or a gang that has used up kMostPreemptions. `subject` begins the sentence.
std::string NoMorePreemptionsText(std::string_view subject);

struct RemedyWords {
  std::string_view name;  // For JSON.
  std::string text;
};
RemedyWords WordsOf(const Remedy& remedy, const Pod& pod);
// `members` names those that are like `pod`, as in "each member".
RemedyWords WordsForGang(const Remedy& remedy, const Pod& pod, const std::string& members);

}  // namespace slicepack
