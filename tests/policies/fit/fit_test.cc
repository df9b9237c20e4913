#include "policies/fit/fit.h"

#include <gtest/gtest.h>

#include <set>

#include "tests/support/builders.h"

namespace slicepack {
namespace {

Reason Why(const NodeBuilder& node, const Pod& pod) {
  return CheckGpuFit(node.node(), node.usage(), pod).reason;
}

TEST(Fit, FreeHalvesOfTwoGpusDoNotHoldOneLargerShare) {
  const NodeBuilder node = NodeWith(2).Using(0, 500).Using(1, 500);
  EXPECT_EQ(Why(node, Share(600)), Reason::kShareExhausted);
  EXPECT_EQ(Why(node, Share(500)), Reason::kFits);
}

TEST(Fit, NamesTheAmountThatIsShort) {
  const NodeBuilder node = NodeWith(1).Using(0, Share(100).Memory(12288));
  EXPECT_EQ(Why(node, Share(250)), Reason::kMemoryExhausted);
  EXPECT_EQ(Why(node, Memory(3072)), Reason::kFits);
  EXPECT_EQ(Why(node, Memory(3073)), Reason::kMemoryExhausted);
  EXPECT_EQ(Why(NodeWith(1).Using(0, 800), Memory(8192)), Reason::kMemoryExhausted);
  EXPECT_EQ(Why(NodeWith(1), Memory(16384)), Reason::kCardTooSmall);
}

TEST(Fit, AWholeGpuIsSharedWithNoOne) {
  EXPECT_EQ(Why(NodeWith(1).Using(0, Memory(1)), WholeGpus(1)), Reason::kShareExhausted);
  EXPECT_EQ(Why(NodeWith(1).Using(0, WholeGpus(1).Memory(1)), Memory(1)), Reason::kShareExhausted);
}

TEST(Fit, ACardOfUnknownMemoryServesOnlyShares) {
  EXPECT_EQ(Why(NodeWith(1, "", 0), Share(250)), Reason::kFits);
  EXPECT_EQ(Why(NodeWith(1, "", 0), Memory(1024)), Reason::kMemoryUnknown);
}

TEST(Fit, ClientsAreCappedForBothKindsTogether) {
  const NodeBuilder node = NodeWith(1).Shared(2).Using(0, 100).Running(Units(1).Share(100));
  EXPECT_EQ(Why(node, Share(100)), Reason::kClientsExhausted);
  EXPECT_EQ(Why(node, Units(1).Share(100)), Reason::kClientsExhausted);
}

TEST(Fit, ACountNeedsThatManyDifferentCards) {
  EXPECT_EQ(Why(NodeWith(1), Share(250).Count(2)), Reason::kTooFewGpus);
  EXPECT_EQ(Why(NodeWith(2).Using(1, 900), Share(250).Count(2)), Reason::kCountExhausted);
  EXPECT_EQ(Why(NodeWith(2).Using(1, 750), Share(250).Count(2)), Reason::kFits);
}

TEST(Fit, AnyListedModelWillDo) {
  EXPECT_EQ(Why(NodeWith(1, "A100-80GB"), Share(250).Models({"a10", "T4"})), Reason::kModel);
  EXPECT_EQ(Why(NodeWith(1, "A100-80GB"), Share(250).Models({"T4", "a100"})), Reason::kFits);
  EXPECT_EQ(Why(NodeWith(2, "T4"), Units(1).Models({"L4"})), Reason::kModel);
}

TEST(Fit, AGroupIsKeptApartWithinItsNamespace) {
  const NodeBuilder node = NodeWith(1).Using(0, Share(100).Separate("web"));
  EXPECT_EQ(Why(node, Share(100).Separate("web")), Reason::kSeparate);
  EXPECT_EQ(Why(node, Share(100).Separate("db")), Reason::kFits);
  EXPECT_EQ(Why(node, Share(100).Separate("web").Named("a", "other")), Reason::kFits);
}

TEST(Fit, AGroupOfPluginPodsIsKeptApartWhereTheKubeletMightJoinThem) {
  const auto member = [] { return Units(1).Separate("web"); };
  EXPECT_EQ(Why(NodeWith(2).Shared(4).Running(member()), member()), Reason::kSeparate);
  EXPECT_EQ(Why(NodeWith(2).Running(member()), member()), Reason::kFits);
}

TEST(Fit, UnhealthyAndCordonedCardsTakeNothingAndCostOnlyThemselves) {
  NodeBuilder node = NodeWith(2);
  node->gpus[0].healthy = false;
  EXPECT_EQ(Why(node, WholeGpus(1)), Reason::kFits);
  node->gpus[1].healthy = false;
  EXPECT_EQ(Why(node, Share(100)), Reason::kUnhealthy);
  node->gpus[1].healthy = node->gpus[1].cordoned = true;
  EXPECT_EQ(Why(node, Share(100)), Reason::kGpuCordoned);
}

TEST(Fit, TaintsAndCordonsKeepOutPodsThatDoNotTolerateThem) {
  const auto exists = Toleration::Operator::kExists;
  NodeBuilder node = NodeWith(1).Tainted({"nvidia.com/gpu", "Exists"});
  EXPECT_EQ(Why(node, Share(100)), Reason::kTaint);
  EXPECT_EQ(Why(node, NoGpu()), Reason::kTaint);
  const PodBuilder tolerant = Share(100).Tolerating({"nvidia.com/gpu", exists});
  EXPECT_EQ(Why(node.Tainted({"a", "", TaintEffect::kPreferNoSchedule}), tolerant), Reason::kFits);
  EXPECT_EQ(Why(node.Tainted({"a", "", TaintEffect::kNoExecute}), tolerant), Reason::kTaint);
  node->cordoned = true;
  EXPECT_EQ(Why(node, tolerant), Reason::kNodeCordoned);
  EXPECT_EQ(Why(node, tolerant.Tolerating({"node.kubernetes.io/unschedulable", exists})),
            Reason::kFits);
}

TEST(Fit, APoolOfOneDeviceMixesBothKinds) {
  const NodeBuilder node = NodeWith(1).Shared(4).Using(0, 500).Running(Units(1));
  EXPECT_EQ(Why(node, Share(250)), Reason::kFits);
  EXPECT_EQ(Why(node, Units(1)), Reason::kFits);
  EXPECT_EQ(Why(node, Units(1).Share(300)), Reason::kShareExhausted);
  EXPECT_EQ(Why(NodeWith(1).Using(0, 100), Units(1)), Reason::kShareExhausted);
}

TEST(Fit, NoShareIsBookedOnACardThatIsOnlyPresumedToBeTheOnlyOne) {
  NodeBuilder node = NodeWith(1).Shared(4);
  node->pinning = Pinning::kNotUnderstood;
  EXPECT_EQ(Why(node, Units(1).Share(100)), Reason::kCardUncertain);
  EXPECT_EQ(Why(node, Units(1)), Reason::kFits);
}

TEST(Fit, APoolOfSeveralDevicesServesOneKindAtATime) {
  EXPECT_EQ(Why(NodeWith(2).Running(Units(1)), Share(100)), Reason::kPoolHasPluginPods);
  EXPECT_EQ(Why(NodeWith(2).Using(0, 100), Units(1)), Reason::kPoolHasPinnedPods);
  EXPECT_EQ(Why(NodeWith(2), Units(1).Share(100)), Reason::kCardUncertain);
  EXPECT_EQ(Why(NodeWith(2).Running(Units(1)), Units(1)), Reason::kFits);
  EXPECT_EQ(Why(NodeWith(2).Running(Units(1)), Units(2)), Reason::kUnitsExhausted);
}

TEST(Fit, NothingIsPlacedWhereAnotherSchedulerMixedTheKinds) {
  const NodeBuilder node = NodeWith(4).Using(0, 100).Running(Units(1));
  EXPECT_EQ(Why(node, Share(100)), Reason::kForeignPods);
  EXPECT_EQ(Why(node, Units(1)), Reason::kForeignPods);
}

TEST(Fit, NothingIsPinnedBesideAPodWhoseResourceIsGone) {
  EXPECT_EQ(Why(NodeWith(2).Running(Units(1, "nvidia.com/gpu.shared")), Share(100)),
            Reason::kForeignPods);
}

TEST(Fit, AnAnnotatedPodThatAnotherSchedulerBoundLowersWhatIsFree) {
  EXPECT_EQ(Why(NodeWith(1).Running(Share(600)), Share(600)), Reason::kShareExhausted);
}

TEST(Fit, RefusesWhatTheDevicePluginWouldFail) {
  NodeBuilder node = NodeWith(1).Shared(4);
  node->pools[0].max_units_per_container = 1;
  EXPECT_EQ(Why(node, Units(2)), Reason::kPluginWouldFail);
  PodBuilder two_containers = Units(2);
  two_containers->gpu.plugin[0].most_per_container = 1;
  EXPECT_EQ(Why(node, two_containers), Reason::kFits);
  node->pools[0].max_units_per_pod = 1;
  EXPECT_EQ(Why(node, two_containers), Reason::kPluginWouldFail);
}

TEST(Fit, MpsIsNotAskedForMoreThanItGivesAClient) {
  const NodeBuilder node = NodeWith(1).Shared(4, Sharing::kMps);
  EXPECT_EQ(Why(node, Units(1).Memory(3840)), Reason::kFits);
  EXPECT_EQ(Why(node, Units(1).Memory(3841)), Reason::kBeyondMpsLimit);
  EXPECT_EQ(Why(node, Units(1).Share(500)), Reason::kBeyondMpsLimit);
}

TEST(Fit, SlicesAreCountedByResourceAndAreNotPinned) {
  const NodeBuilder node = NodeWith(1, "A100-80GB", 81920).Sliced(7, "1g.10gb");
  const auto slices = [](int n) { return Units(n, "nvidia.com/mig-1g.10gb"); };
  EXPECT_EQ(Why(node.Running(slices(3)), slices(4)), Reason::kFits);
  EXPECT_EQ(Why(node.Running(slices(3)), slices(5)), Reason::kUnitsExhausted);
  EXPECT_EQ(Why(node, Units(1)), Reason::kNoSuchResource);
  EXPECT_EQ(Why(node, Share(100)), Reason::kNotPinnable);
  EXPECT_EQ(Why(node, PodBuilder({.count = 1, .mig = "1g.10gb"})), Reason::kMigNeedsAgent);
}

TEST(Fit, UnitsThatThePluginWithholdsAreUnhealthy) {
  NodeBuilder node = NodeWith(2);
  node->pools[0].allocatable = 1;
  EXPECT_EQ(Why(node, Units(2)), Reason::kUnhealthy);
  EXPECT_EQ(Why(node, Units(3)), Reason::kTooFewGpus);
  node->takes_plugin_pods = false;
  EXPECT_EQ(Why(node, Units(1)), Reason::kPinnedOnly);
}

TEST(Reason, EachHasWordsOfItsOwn) {
  const Taint taint{"key"};
  std::set<std::string> words;
  for (int reason = 0; reason <= static_cast<int>(Reason::kFits); ++reason) {
    EXPECT_TRUE(
        words.insert(Describe({Reason{reason}, Pinning::kMps, &taint, 2}, Share(1))).second);
  }
}

TEST(Fit, ACardHeldUnderItsOldResourceNameTakesNoPodUnderTheNewOne) {
  for (const std::string held : {"nvidia.com/gpu", "nvidia.com/gpu.shared"}) {
    const std::string offered = held == "nvidia.com/gpu" ? held + ".shared" : "nvidia.com/gpu";
    NodeBuilder node = NodeWith(1).Shared(4).Running(Units(1, held));
    node->pools[0].resource = offered;
    EXPECT_EQ(CheckGpuFit(node.node(), node.usage(), Units(1, offered).Share(900)).reason,
              Reason::kForeignPods);
  }
}

TEST(Fit, APodOfAnOldResourceNameLeavesSeveralCardsToTheKubeletsCount) {
  const NodeBuilder node = NodeWith(2).Shared(4).Running(Units(1, "nvidia.com/gpu.shared"));
  EXPECT_EQ(Why(node, Units(1)), Reason::kFits);
  EXPECT_EQ(Why(node, Units(1).Separate("web")), Reason::kForeignPods);
  EXPECT_EQ(Why(node.Using(0, 100), Units(1)), Reason::kForeignPods);
}

TEST(Fit, EveryUnitOfAFinelySlicedCardCanBeUsed) {
  NodeBuilder node = NodeWith(1).Shared(16384).Running(Units(16380));
  for (int i = 0; i < 4; ++i) {
    EXPECT_EQ(Why(node, Units(1)), Reason::kFits);
    node = node.Running(Units(1));
  }
  EXPECT_EQ(Why(node, Units(1)), Reason::kClientsExhausted);
  EXPECT_FALSE(node.usage().IsOverbooked(node.node(), 0));
  const NodeBuilder mixed = NodeWith(1).Shared(16384).Using(0, 750);
  EXPECT_EQ(Why(mixed, Units(4096)), Reason::kFits);
  EXPECT_EQ(Why(mixed, Units(8192)), Reason::kShareExhausted);
}

TEST(Fit, UnitsWithNoKnownCardGoOnlyToPlainRequestsAndNeverBesidePinnedPods) {
  NodeBuilder node = NodeWith(1);
  node->pinning = Pinning::kNotUnderstood;
  node->pools.push_back({.resource = "nvidia.com/mig-1g.5gb", .allocatable = 3});
  const auto slices = [](int n) { return Units(n, "nvidia.com/mig-1g.5gb"); };
  EXPECT_EQ(Why(node.Running(slices(2)), slices(1)), Reason::kFits);
  EXPECT_EQ(Why(node.Running(slices(2)), slices(2)), Reason::kUnitsExhausted);
  EXPECT_EQ(Why(node, slices(1).Memory(1024)), Reason::kCardUncertain);
  EXPECT_EQ(Why(node, slices(1).Models({"T4"})), Reason::kModel);
  EXPECT_EQ(Why(node.Using(0, 100), slices(1)), Reason::kPoolHasPinnedPods);
  node->gpus[0].cordoned = true;
  EXPECT_EQ(Why(node, slices(1)), Reason::kGpuCordoned);
}

TEST(Fit, AUnitOfUnknownSizeDoesNotJoinPinnedPods) {
  NodeBuilder node = NodeWith(1).Shared(16).Using(0, 900);
  EXPECT_EQ(Why(node, Units(1)), Reason::kFits);
  node->pinning = Pinning::kNotUnderstood;
  EXPECT_EQ(Why(node, Units(1)), Reason::kPoolHasPinnedPods);
}

TEST(Fit, ALaterReserveOrLimitOfClientsAppliesOnlyToNewPods) {
  const auto tightened = [](NodeBuilder node, int clients) {
    node->devices[0].usable_mib -= 512;
    node->devices[0].max_clients = clients;
    return node;
  };
  const NodeBuilder full = tightened(NodeWith(1).Using(0, Memory(7680)).Using(0, Memory(7680)), 1);
  EXPECT_FALSE(full.usage().IsOverbooked(full.node(), 0));
  const NodeBuilder beyond = full.Using(0, Memory(1));
  EXPECT_TRUE(beyond.usage().IsOverbooked(beyond.node(), 0));

  const NodeBuilder half = NodeWith(1).Using(0, Memory(7680));
  EXPECT_EQ(Why(tightened(half, 48), Memory(7168)), Reason::kFits);
  EXPECT_EQ(Why(tightened(half, 48), Memory(7169)), Reason::kMemoryExhausted);
  EXPECT_EQ(Why(tightened(half, 1), Memory(1)), Reason::kClientsExhausted);

  // A plain request was promised no memory, so the reserve takes no unit away.
  const NodeBuilder sliced = tightened(NodeWith(1).Shared(2), 2);
  Usage usage = sliced.usage();
  usage.Add(sliced.node(), {.pod = Units(1), .grants = {{"0", 500, kT4Mib / 2}}});
  EXPECT_EQ(CheckGpuFit(sliced.node(), usage, Units(1)).reason, Reason::kFits);
}

TEST(Fit, APluginPodKeepsItsAmountWhenItsCardsNameIsForgotten) {
  const NodeBuilder node = NodeWith(1).Shared(4);
  Usage usage = node.usage();
  usage.Add(node.node(), {.pod = Units(1), .grants = {{"GPU-5a1c", 1000, kT4Mib}}});
  EXPECT_EQ(CheckGpuFit(node.node(), usage, Units(1)).reason, Reason::kShareExhausted);
}

TEST(Fit, APodOnACardThatADoubtfulNodeSeemsToLackMayBeOnAnyCard) {
  NodeBuilder node = NodeWith(1).Shared(16);
  node->pinning = Pinning::kNotUnderstood;
  Usage usage = node.usage();
  usage.Add(node.node(), {.pod = Share(500), .grants = {{"3"}}});
  EXPECT_EQ(CheckGpuFit(node.node(), usage, Units(1)).reason, Reason::kForeignPods);
}

}  // namespace
}  // namespace slicepack
