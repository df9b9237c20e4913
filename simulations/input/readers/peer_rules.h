// Private to ReadInputs: a pod's required anti-affinity and topology spread.
#pragma once

#include <memory>
#include <vector>

#include "formats/codec/json.h"
#include "simulations/input/draft.h"

namespace slicepack::input {

// `pod` is what was read from `object`. Returns null if it has no such rules. Throws Error on one
// that the API server would refuse.
std::shared_ptr<const PeerRules> ReadPeerRules(const Json& object, const Pod& pod);

// Replaces each term's namespace selector with the namespaces of `input_pods` that it selects.
// `known` has the labels of the input's Namespace objects. Where the answer hangs on labels that it
// lacks, the namespace is left out, with a warning, and the pods concerned count as unchecked.
void ResolveNamespaceSelectors(const StringMap<Labels>& known, std::vector<InputPod>& input_pods,
                               WarningTally& tally);

}  // namespace slicepack::input
