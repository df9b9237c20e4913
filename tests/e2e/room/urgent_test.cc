// Urgent replicas and urgent gangs, through the real kube-scheduler.
#include <fmt/core.h>

#include "tests/e2e/room/shortage.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Each;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

constexpr int kReplicas = 8;

// Each node gets as many tenants as fill it. One victim is enough for a replica of 10 CPUs.
int FillWideNodes(Stack& stack, Shortage shortage) {
  std::vector<Json> tenants;
  for (int node = 0; node < kReplicas; ++node) {
    Json tenant = SizedPod(fmt::format("tenant-{}", node), "wide", shortage, 1);
    tenant["spec"]["nodeSelector"]["kubernetes.io/hostname"] = fmt::format("wide-{}", node);
    if (shortage == Shortage::kCpu) tenants.push_back(WithCpu(tenant, "10"));
    std::ranges::copy(
        shortage == Shortage::kCpu ? Copies(WithCpu(tenant, "1"), 6) : Copies(tenant, 8),
        std::back_inserter(tenants));
  }
  stack.CreateAll(tenants);
  stack.AwaitSettled("tenant", static_cast<int>(tenants.size()));
  return static_cast<int>(tenants.size());
}

// No two of the replicas fit one node, because of their CPUs or else of their anti-affinity.
void ReplicasEvictOnePodEach(Stack& stack, Shortage shortage, bool has_anti_affinity) {
  SCOPED_TRACE(has_anti_affinity ? "anti-affinity" : "10 CPUs");
  const int tenants = FillWideNodes(stack, shortage);
  Json replica = Urgent(WithCpu(SizedPod("replica", "wide", shortage, 1), "10"));
  if (has_anti_affinity) {
    replica = Patched(WithCpu(replica, "1"), R"({"metadata": {"labels": {"app": "replica"}},
        "spec": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
          {"labelSelector": {"matchLabels": {"app": "replica"}},
           "topologyKey": "kubernetes.io/hostname"}]}}}})");
  }
  stack.CreateAll(Copies(replica, kReplicas));
  const std::vector<std::string> victims = stack.AwaitStopping(kReplicas, 1s);
  EXPECT_THAT(victims, SizeIs(kReplicas));

  const auto exit = std::chrono::steady_clock::now();
  for (const std::string& victim : victims) stack.DeletePod(victim);
  stack.AwaitSettled("replica", kReplicas);
  fmt::print("{} replicas{}: bound {} ms after the exit\n", ShortageName(shortage),
             has_anti_affinity ? " with anti-affinity" : "",
             (std::chrono::steady_clock::now() - exit) / 1ms);
  EXPECT_THAT(stack.Stopping(), IsEmpty());
  EXPECT_EQ(stack.CountBound("tenant"), tenants - kReplicas);
}

// Lets the victims of the urgent `pods` exit, one after another, and returns their names.
std::vector<std::string> Displace(Stack& stack, const std::string& prefix,
                                  const std::vector<Json>& pods, size_t expected) {
  stack.CreateAll(pods);
  std::vector<std::string> victims = stack.AwaitStopping(expected, 0s);
  for (const std::string& victim : victims) {
    EXPECT_TRUE(pods.size() == 1 || stack.CountBound(prefix) == 0) << victim << " is still there";
    stack.DeletePod(victim);
  }
  stack.AwaitSettled(prefix, static_cast<int>(pods.size()));
  EXPECT_THAT(stack.Stopping(), IsEmpty());
  return victims;
}

// On three nodes, of which a gang fills two and eight single pods fill the third.
void GangsEvictOnlyWhatHelpsAndGoWhole(Stack& stack, Shortage shortage) {
  const std::string tag = ShortageName(shortage) + "-";
  const auto pod = [&](const std::string& name, int eighths) {
    return SizedPod(tag + name, "narrow", shortage, eighths);
  };
  stack.CreateAll(GangMembers(pod("trainer", 4), 4));
  stack.AwaitSettled(tag + "trainer", 4);
  stack.CreateAll(Copies(pod("single", 1), 8));
  stack.AwaitSettled(tag + "single", 8);

  // These two wait to the end.
  stack.CreateAll(GangMembers(Urgent(pod("hopeless", 8)), 4));
  std::vector<Json> too_few = GangMembers(Urgent(pod("incomplete", 4)), 3);
  too_few.pop_back();
  stack.CreateAll(too_few);
  stack.AwaitEvent(tag + "hopeless-0", "0 of 4 members");
  stack.AwaitEvent(tag + "incomplete-0", "only 2 of its 3 pods");
  EXPECT_THAT(stack.Stopping(), IsEmpty());

  EXPECT_THAT(Displace(stack, tag + "pair", GangMembers(Urgent(pod("pair", 2)), 2), 4),
              AllOf(SizeIs(4), Each(StartsWith(tag + "single"))));
  EXPECT_THAT(Displace(stack, tag + "large", {Urgent(pod("large", 8))}, 4),
              AllOf(SizeIs(4), Each(StartsWith(tag + "trainer"))));

  // The node that the trainer has left is kept for neither of the gangs that wait.
  stack.CreateAll(GangMembers(pod("tuner", 4), 2));
  stack.AwaitSettled(tag + "tuner", 2);
  // Three single pods would make room for one member, but the other needs the tuner gone anyway.
  EXPECT_THAT(Displace(stack, tag + "last", GangMembers(Urgent(pod("last", 3)), 2), 2),
              AllOf(SizeIs(2), Each(StartsWith(tag + "tuner"))));
  EXPECT_EQ(stack.CountBound(tag + "hopeless") + stack.CountBound(tag + "incomplete"), 0);
}

TEST(UrgentWork, ReplicasAndGangsEvictNoMoreThanTheyNeed) {
  Stack stack;
  stack.Create(UrgentClass());
  stack.CreateAll(PoolNodes("wide", kReplicas));
  stack.Start(PoolNodes("narrow", 3));
  for (const bool has_anti_affinity : {false, true}) {
    ForEachShortage(stack, [&](Shortage shortage) {
      ReplicasEvictOnePodEach(stack, shortage, has_anti_affinity);
    });
  }
  ForEachShortage(stack,
                  [&](Shortage shortage) { GangsEvictOnlyWhatHelpsAndGoWhole(stack, shortage); });
}

}  // namespace
}  // namespace slicepack
