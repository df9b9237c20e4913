// How soon a large gang is bound in a large cluster, through the real kube-scheduler.
#include <fmt/core.h>

#include "tests/benchmarks/figures.h"
#include "tests/e2e/support/audits/gang_audit.h"
#include "tests/e2e/support/stack.h"

namespace slicepack {
namespace {

TEST(LargeGang, Of256PodsOn1000NodesIsBoundWithin30Seconds) {
  constexpr int kMembers = 256;
  Stack stack({.lease = true});
  std::vector<Json> nodes;
  nodes.reserve(1000);
  for (int i = 0; i < 1000; ++i) nodes.push_back(T4Node(fmt::format("node-{}", i), 8));
  stack.Start(nodes);
  stack.Create(PodJson("first", {{"share", "0.1"}}));
  stack.AwaitBound("first");

  const GangAudit audit(stack.api());
  for (const Json& member :
       {PodJson("fractional", {{"share", "0.5"}}), PodJson("whole", {{"count", "8"}}),
        PodJson("plugin", {}, {{"nvidia.com/gpu", "8"}})}) {
    const size_t before = audit.started().size();
    const double creating = SecondsOf([&] { stack.CreateAll(GangMembers(member, kMembers)); });
    const double waiting = SecondsOf([&] {
      ASSERT_TRUE(
          Eventually([&] { return audit.started().size() > before; }, std::chrono::minutes(3)));
    });
    fmt::print("{} {} pods: bound {:.1f} s after the first was created; creating took {:.1f} s\n",
               kMembers, NameOf(member), creating + waiting, creating);
    EXPECT_LE(creating + waiting, 30);
  }
  fmt::print("a gang was partly bound for {:.1f} s at most\n", audit.longest_partly_bound_s());
}

}  // namespace
}  // namespace slicepack
