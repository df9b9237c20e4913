#include "model/availability.h"

#include <gmock/gmock.h>

#include "tests/support/builders.h"

namespace slicepack {
namespace {

using testing::ElementsAre;

std::vector<std::string_view> Troubles(const NodeBuilder& node) {
  return TroubleOfEachGpu(node.node(), node.usage());
}

NodeBuilder Withholding(NodeBuilder node, int units, Pinning pinning = Pinning::kUnnamedBadCard) {
  node->pinning = pinning;
  node->pools[0].allocatable -= units;
  return node;
}

TEST(Availability, AsManyCardsAsThePluginWithholdsArePresumedUnhealthy) {
  EXPECT_THAT(Troubles(Withholding(NodeWith(3), 1)), ElementsAre("", "", "presumed unhealthy"));
  EXPECT_THAT(Troubles(Withholding(NodeWith(2).Shared(4).Running(Units(2)), 4)),
              ElementsAre("", "presumed unhealthy"))
      << "though every card is busy";
  EXPECT_THAT(Troubles(Withholding(NodeWith(2), 1, Pinning::kPluginMode)),
              ElementsAre("", "presumed unhealthy"));
  const NodeBuilder sliced = NodeWith(2, "A100-80GB", 81920).Sliced(7, "1g.10gb");
  EXPECT_THAT(Troubles(Withholding(sliced, 7, Pinning::kMig)),
              ElementsAre("", "presumed unhealthy"));
}

TEST(Availability, ACardThatIsAlreadyClosedIsTakenForTheWithheldOne) {
  NodeBuilder node = Withholding(NodeWith(2), 1);
  node->gpus[0].cordoned = true;
  EXPECT_THAT(Troubles(node), ElementsAre("cordoned", ""));
}

TEST(Availability, NoCardIsUsableWhereNeitherKindOfPodMayCome) {
  EXPECT_THAT(Troubles(Withholding(NodeWith(3).Using(2, 100), 1)),
              ElementsAre("may be unhealthy", "presumed unhealthy", "may be unhealthy"));
  NodeBuilder set_aside = Withholding(NodeWith(2), 0, Pinning::kNotUnderstood);
  EXPECT_THAT(Troubles(set_aside), ElementsAre("", ""));
  set_aside->takes_plugin_pods = false;
  EXPECT_THAT(Troubles(set_aside), ElementsAre("not pinnable", "not pinnable"));
}

TEST(Availability, ARecoveredCardThatThePluginStillWithholdsTakesPinnedPods) {
  EXPECT_THAT(Troubles(Withholding(NodeWith(2), 1, Pinning::kAllowed)), ElementsAre("", ""));
}

}  // namespace
}  // namespace slicepack
