// Plain nvidia.com requests on nodes that are hard to understand, judged by the stock scheduler's
// rule: a pod fits if it asks for no more than the allocatable amount less what is requested.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "formats/discovery/discovery.h"
#include "formats/kubernetes/pod_object.h"
#include "formats/kubernetes/resource_list.h"
#include "policies/fit/fit.h"
#include "policies/scoring/baselines/baselines.h"
#include "policies/scoring/placer.h"
#include "tests/properties/messy_cluster.h"

namespace slicepack {
namespace {

// A node on which no operator has closed or reserved anything.
NodeObject OpenNode(const Machine& machine, Seeded& random) {
  Json node = machine.Describe(random);
  Garble(node, random);
  NodeObject object = ReadNodeObject(node);
  object.unschedulable = false;
  object.annotations.erase("slicepack.io/cordon");
  object.annotations.erase("slicepack.io/system-reserve");
  if (ValueIn(object.labels, "slicepack.io/mode") == "pinned") {
    object.labels.erase("slicepack.io/mode");
  }
  return object;
}

std::shared_ptr<const Pod> PlainPod(int number, const std::string& resource, int64_t units) {
  Json pod = {{"metadata", {{"name", "p" + std::to_string(number)}}}};
  pod["spec"]["containers"][0]["resources"]["limits"][resource] = std::to_string(units);
  return ReadPodObject(pod).pod;
}

// Whether the agent has named a card that cannot serve: one with a fault, or one in MIG mode that
// is advertised whole.
bool AgentKnowsBetter(const NodeObject& object, const Node& node) {
  const bool has_mig = ValueIn(object.annotations, "slicepack.io/inventory").find("migSlices") !=
                       std::string_view::npos;
  const auto is_offered_whole = [](const auto& entry) {
    return IsGpuResource(entry.first) && !entry.first.starts_with("nvidia.com/mig-");
  };
  return node.has_inventory &&
         (!std::ranges::all_of(node.gpus, &Gpu::healthy) ||
          (has_mig && std::ranges::any_of(object.allocatable.other, is_offered_whole)));
}

// A limit is right only where the labels state the sharing that has it, and nothing is in doubt.
bool IsKnownToFail(const NodeObject& object, const Node& node, const Fit& fit) {
  const bool states_sharing =
      object.labels.contains("cloud.google.com/gke-gpu-sharing-strategy") ||
      object.labels.contains("cloud.google.com/gke-max-shared-clients-per-gpu") ||
      ValueIn(object.labels, "nvidia.com/gpu.sharing-strategy") == "mps";
  return fit.reason == Reason::kPluginWouldFail && states_sharing &&
         node.pinning != Pinning::kNotUnderstood;
}

struct StockTally {
  int placed = 0;
  int refused = 0;
  int on_surplus = 0;
};

void FillWithPlainPods(const NodeObject& object, const Node& node, Seeded& random,
                       StockTally& tally) {
  Resources allocatable = object.allocatable;
  std::map<std::string, int64_t> left = ExtractGpuResources(allocatable);
  left.try_emplace("nvidia.com/gpu", 0);
  const BestFit scorer;
  Usage usage(node);
  for (int number = 0; number < 24; ++number) {
    auto& [resource, free] =
        *std::next(left.begin(), random.Between(0, static_cast<int>(left.size()) - 1));
    const int64_t units = std::clamp<int64_t>(
        random.Pick<int64_t>({1, 1, 2, free / 4, free - 2, free, free + 1}), 1, kMaxUnitsPerPod);
    const auto pod = PlainPod(number, resource, units);
    const Fit fit = CheckGpuFit(node, usage, *pod);
    if (IsKnownToFail(object, node, fit)) continue;
    ASSERT_EQ(fit.fits(), units <= free)
        << units << " of " << free << " " << resource << ": " << ReasonName(fit.reason);
    if (!fit.fits()) {
      ++tally.refused;
      continue;
    }
    usage.Add(node, MakeBooking(pod, node, Placer(scorer, *pod).Place(node, usage).loads));
    free -= units;
    ++tally.placed;
    if (node.pools[node.FindPool(resource)].has_surplus()) ++tally.on_surplus;
  }
  for (int device = 0; device < std::ssize(node.devices); ++device) {
    EXPECT_FALSE(usage.IsOverbooked(node, device)) << "device " << device;
  }
}

TEST(StockRule, APlainPodFitsAMessyNodeExactlyWhenItsUnitsAreFree) {
  StockTally tally;
  for (unsigned seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Seeded random(seed);
    const NodeObject object = OpenNode(Machine::Random("n", random), random);
    const Node node = Discover(object, {.memory_reserve_mib = random.Pick<Mib>({0, 512, 99999})},
                               random.Pick<int>({0, 0, 1, 4}));
    if (!AgentKnowsBetter(object, node)) FillWithPlainPods(object, node, random, tally);
  }
  EXPECT_GT(tally.placed, 10000);
  EXPECT_GT(tally.refused, 10000);
  EXPECT_GT(tally.on_surplus, 1000);
}

// The kubelet may hand a plain pod any card, so it may join a pinned pod only on a machine with
// one.
TEST(StockRule, APlainPodNeverMeetsAPinnedPodOnANodeThatIsInDoubt) {
  int refused = 0;
  for (unsigned seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Seeded random(seed);
    Machine machine = Machine::Random("n", random);
    machine.is_sliced = false;
    const Node node = Discover(OpenNode(machine, random), {});
    if (node.has_inventory) continue;
    const int card = random.Between(0, machine.cards - 1);
    Usage usage(node);
    usage.Add(node, {.pod = std::make_shared<PodCore>(PodCore{.gpu = {.count = 1, .share = 500}}),
                     .grants = {{random.OneIn(2) ? std::to_string(card) : machine.Uuid(card)}}});
    for (const Pool& pool : node.pools) {
      const bool is_of_slices = !pool.has_surplus() && node.devices[pool.devices[0]].is_mig();
      if (is_of_slices || (node.pinning != Pinning::kNotUnderstood && !pool.has_surplus()))
        continue;
      EXPECT_FALSE(CheckGpuFit(node, usage, *PlainPod(0, pool.resource, 1)).fits())
          << pool.resource;
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace slicepack
