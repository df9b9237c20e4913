// Many gangs that arrive interleaved, through two replicas and their real kube-schedulers.
#include <fmt/core.h>
#include <fmt/ranges.h>

#include "tests/e2e/room/shortage.h"
#include "tests/e2e/support/audits/gang_audit.h"
#include "tests/e2e/support/replica.h"

namespace slicepack {
namespace {

// The nodes hold seven gangs and one more pod. So the gangs run in three waves, each with a crash.
class GangTurns : public testing::Test {
 protected:
  static constexpr size_t kGangs = 20;
  static constexpr int kSize = 3;
  static constexpr size_t kWave = 7;

  GangTurns() {
    stack_.CreateAll(PoolNodes("pool", 11));
    for (Replica& replica : replicas_) replica.StartScheduler(kQuickElection);
  }

  void RunTwentyGangs(Shortage shortage) {
    ended_ = audit_.started().size();
    last_ = ended_ + kGangs;
    std::vector<std::vector<Json>> gangs;
    gangs.reserve(kGangs);
    for (size_t i = 0; i < kGangs; ++i) {
      const std::string name = fmt::format("{}-{:02}", ShortageName(shortage), i);
      gangs.push_back(GangMembers(SizedPod(name, "pool", shortage, 4), kSize));
    }
    const auto submit = [&](int member) {
      for (const std::vector<Json>& gang : gangs) stack_.Create(gang[member]);
    };
    for (int member = 0; member < kSize - 1; ++member) submit(member);
    stack_.AwaitSettled("", 0);

    // Room is reserved and the first gang is let start, but no Binding lands.
    Replica* leader = &Leader();
    leader->proxy().Keep(kBindings);
    submit(kSize - 1);
    Await("a Binding", [&] { return leader->proxy().HasKept(); });
    leader->slicepack().Kill();
    AwaitWaveAfterCrash(*leader);

    BindAllButOneMember(*leader);
    leader->slicepack().Kill();
    AwaitWaveAfterCrash(*leader);

    const Replica& standby = replicas_[leader == replicas_.data() ? 1 : 0];
    Await("a standby", [&] { return standby.IsCandidate(); });
    BindAllButOneMember(*leader);
    leader->Kill();
    down_ = leader;
    AwaitWaveAfterCrash(*leader);
    EXPECT_TRUE(standby.Leads());
    down_ = nullptr;
    EndWave();
  }

  Stack stack_;
  GangAudit audit_{stack_.api()};

 private:
  Replica& Leader() { return replicas_[replicas_[0].Leads() ? 0 : 1]; }

  void Await(const std::string& what, const std::function<bool()>& condition) {
    const auto revived = [&] {
      for (Replica& replica : replicas_) {
        if (&replica != down_) replica.Revive();
      }
      return condition();
    };
    if (!Eventually(revived)) {
      throw Error(fmt::format("{} never came; {} have started, and {} more pods are bound", what,
                              audit_.started(), audit_.CountPartlyBound()));
    }
  }

  void AwaitWaveAfterCrash(Replica& crashed) {
    crashed.proxy().ClearRules();
    const size_t gangs = std::min(kWave, last_ - ended_);
    Await("a wave", [&] { return audit_.started().size() >= ended_ + gangs; });
    EXPECT_EQ(stack_.CountBound(), gangs * kSize);
    while (crashed.proxy().HasKept()) EXPECT_GE(crashed.proxy().DeliverKept(), 400);
  }

  void EndWave() {
    for (const std::vector<std::string> started = audit_.started(); ended_ < started.size();) {
      for (int i = 0; i < kSize; ++i) stack_.DeletePod(fmt::format("{}-{}", started[ended_], i));
      ++ended_;
    }
  }

  void BindAllButOneMember(Replica& leader) {
    leader.proxy().Keep({"POST", "-1/binding"});
    EndWave();
    Await("a partly bound gang",
          [&] { return audit_.CountPartlyBound() >= kSize - 1 && leader.proxy().HasKept(); });
  }

  std::array<Replica, 2> replicas_ = {Replica(stack_, "a"), Replica(stack_, "b")};
  const Replica* down_ = nullptr;  // Not to be restarted yet.
  // Counts of gangs, over all runs: those that have been deleted, and those that were submitted.
  size_t ended_ = 0;
  size_t last_ = 0;
};

TEST_F(GangTurns, OnlyOneOfTwentyIsEverPartlyBoundThroughCrashesAndAFailover) {
  if (!ControlPlane::CanNameHosts()) GTEST_SKIP() << "two schedulers need UTS namespaces";
  ForEachShortage(stack_, [&](Shortage shortage) { RunTwentyGangs(shortage); });
  EXPECT_THAT(audit_.faults(), testing::IsEmpty());
  EXPECT_THAT(audit_.started(), testing::SizeIs(kShortages.size() * kGangs));
  fmt::print("a gang was partly bound for {:.1f} s at most\n", audit_.longest_partly_bound_s());
}

}  // namespace
}  // namespace slicepack
