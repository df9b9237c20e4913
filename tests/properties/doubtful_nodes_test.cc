#include <gtest/gtest.h>

#include "formats/discovery/discovery.h"
#include "policies/fit/fit.h"
#include "tests/support/builders.h"

namespace slicepack {
namespace {

// Its 4 cards were counted by labels that have gone, so its 16 units look like one card's.
TEST(DoubtfulNodes, APodPinnedToACardThatSeemsMissingKeepsPluginPodsOutInAnyMode) {
  for (const bool is_in_plugin_mode : {false, true}) {
    NodeObject object{.name = "n1", .labels = {{"nvidia.com/gpu.product", "Tesla-T4-SHARED"}}};
    if (is_in_plugin_mode) object.labels["slicepack.io/mode"] = "plugin";
    object.capacity.other["nvidia.com/gpu"] = object.allocatable.other["nvidia.com/gpu"] = 16;
    Ledger ledger;
    ledger.SetNode(Discover(object, {}));
    ledger.Book({.pod = Share(900), .node = "n1", .grants = {{"2"}}});
    const NodeState& state = *ledger.FindNode("n1");
    ASSERT_LT(state.node.FindDevice("2"), 0);
    EXPECT_EQ(CheckGpuFit(state, Units(1)).reason, Reason::kForeignPods);
  }
}

}  // namespace
}  // namespace slicepack
