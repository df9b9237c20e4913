#include "policies/fit/fit.h"

#include <gtest/gtest.h>

#include "tests/support/builders.h"

namespace slicepack {
namespace {

Reason HostReason(const NodeBuilder& node, const Pod& pod) {
  return CheckHostFit(node.node(), node.usage(), pod).reason;
}

PodBuilder Requesting(const Resources& resources) {
  PodBuilder pod = NoGpu();
  pod->resources.Add(resources);
  return pod;
}

TEST(HostFit, TellsAFullNodeFromASmallOne) {
  const NodeBuilder node = NodeWith(1).Cores(8).Running(NoGpu().Cores(6));
  EXPECT_EQ(HostReason(node, NoGpu().Cores(2)), Reason::kFits);
  EXPECT_EQ(HostReason(node, NoGpu().Cores(8)), Reason::kCpuExhausted);
  EXPECT_EQ(HostReason(node, NoGpu().Cores(9)), Reason::kNodeTooSmall);
  EXPECT_TRUE(Fit{Reason::kCpuExhausted}.is_resolvable());
  EXPECT_FALSE(Fit{Reason::kNodeTooSmall}.is_resolvable());
}

TEST(HostFit, CountsMemoryPodsAndHugePages) {
  NodeBuilder node =
      NodeWith(1).Running(Requesting({.memory_bytes = 60, .other = {{"hugepages-2Mi", 3}}}));
  node->allocatable = {.memory_bytes = 100, .pods = 2, .other = {{"hugepages-2Mi", 4}}};
  EXPECT_EQ(HostReason(node, Requesting({.memory_bytes = 40})), Reason::kFits);
  EXPECT_EQ(HostReason(node, Requesting({.memory_bytes = 41})), Reason::kHostMemoryExhausted);
  EXPECT_EQ(HostReason(node.Running(NoGpu()), NoGpu()), Reason::kPodsExhausted);
  const Pod pages = Requesting({.other = {{"hugepages-2Mi", 2}}});
  EXPECT_EQ(HostReason(node, pages), Reason::kResourceExhausted);
  EXPECT_EQ(Describe({.reason = Reason::kResourceExhausted, .resource = 3}, pages),
            "node(s) had too little free hugepages-2Mi");
  EXPECT_EQ(HostReason(node, Requesting({.memory_bytes = 41, .other = {{"a.example/nic", 1}}})),
            Reason::kNodeTooSmall);
}

TEST(HostFit, IgnoresAnOverdrawnResourceThatThePodDoesNotRequest) {
  EXPECT_EQ(HostReason(NodeWith(1).Cores(8).Running(NoGpu().Cores(9)), NoGpu()), Reason::kFits);
}

TEST(HostFit, AppliesTheNodeSelector) {
  NodeBuilder node = NodeWith(1);
  PodBuilder pod = NoGpu();
  pod->node_selector.labels = {{.key = "pool", .values = {"spot"}}};
  EXPECT_EQ(HostReason(node, pod), Reason::kNodeSelector);
  node->labels["pool"] = "spot";
  EXPECT_EQ(HostReason(node, pod), Reason::kFits);
}

}  // namespace
}  // namespace slicepack
