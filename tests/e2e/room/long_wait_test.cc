// Large pods beside a stream of small ones, through the real kube-scheduler.
#include <fmt/core.h>

#include "tests/e2e/room/shortage.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;

// On one node. Each small pod starts before the last one ends, so the node is never empty by
// itself.
class SmallPodStream {
 public:
  SmallPodStream(Stack& stack, Shortage shortage) : stack_(stack), shortage_(shortage) {
    Add();
    stack_.AwaitBound(NameAt(0));
  }

  void FlowUntilRefused() {
    const auto is_refused = [&] {
      std::this_thread::sleep_for(100ms);
      if (!NodeOf(stack_.AwaitTried(Add())).empty()) stack_.DeletePod(NameAt(running_++));
      return running_ + 1 < created_;
    };
    if (!Eventually(is_refused)) throw Error("small pods still take the room");
  }

  std::string Add() {
    return NameOf(stack_.Create(SizedPod(NameAt(created_++), "one", shortage_, 1)));
  }
  void EndTheRunningOne() { stack_.DeletePod(NameAt(running_)); }

 private:
  static std::string NameAt(int number) { return fmt::format("small-{}", number); }

  Stack& stack_;
  const Shortage shortage_;
  int created_ = 0;
  int running_ = 0;
};

TEST(LongWait, ALargePodOrGangGetsTheNodeThroughARestartAndEvictsNoOne) {
  Stack stack({.values = {"settings.reserveAfterSeconds=1", "settings.reserveForSeconds=600"}});
  stack.Create(Patched(UrgentClass(), R"({"preemptionPolicy": "Never"})"));
  stack.CreateAll(PoolNodes("one", 1));
  const Process* slicepack = &stack.StartSlicepack();
  stack.StartScheduler();

  for (const std::string kind : {"plain", "urgent", "gang"}) {
    SCOPED_TRACE(kind);
    ForEachShortage(stack, [&](Shortage shortage) {
      const std::string name = fmt::format("large-{}-{}", kind, ShortageName(shortage));
      const Json pod = SizedPod(name, "one", shortage, kind == "gang" ? 4 : 8);
      const std::vector<Json> large =
          kind == "gang" ? GangMembers(pod, 2) : Copies(kind == "urgent" ? Urgent(pod) : pod, 1);
      SmallPodStream small(stack, shortage);
      stack.CreateAll(large);
      small.FlowUntilRefused();
      stack.AwaitEvent(name + "-0", "room is kept for it on one-0");
      const auto has_claim = [&](const Json& one) {
        return stack.Pod(NameOf(one))["metadata"]["annotations"].contains(
            "state.slicepack.io/claim");
      };
      EXPECT_TRUE(Eventually([&] { return std::ranges::all_of(large, has_claim); }));

      // The new process is asked about small pods as soon as it answers.
      slicepack->Kill();
      small.Add();
      slicepack = &stack.StartSlicepack();
      stack.AwaitTried(small.Add());
      EXPECT_EQ(stack.CountBound(), 1);
      EXPECT_THAT(stack.Stopping(), testing::IsEmpty());

      small.EndTheRunningOne();
      stack.AwaitSettled("large", static_cast<int>(large.size()));
      EXPECT_EQ(stack.CountBound("small"), 0);
    });
  }
}

}  // namespace
}  // namespace slicepack
