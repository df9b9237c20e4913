// Two replicas, a full cluster whose pods and gangs come, go and preempt, and one fault after
// another. The short form runs by default; FAULT_SEED=N selects the long one. docs/benchmarks.md
// describes both.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "tests/e2e/support/audits/audit.h"
#include "tests/e2e/support/audits/gang_audit.h"
#include "tests/e2e/support/audits/stream_audit.h"
#include "tests/e2e/support/replica.h"
#include "tests/support/seeded.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;

struct FaultPlan {
  unsigned seed = 1;
  int nodes = 3;
  int passes = 1;  // Over every kind of fault, each in an order of its own.
  int pods_per_fault = 6;
  std::string election = kQuickElection;
};

class FaultRun {
 public:
  static constexpr int kCardsPerNode = 4;
  static constexpr int kPodsPerNode = 9;  // A few more than fit.
  static constexpr int kGangSize = 3;

  explicit FaultRun(FaultPlan plan) : plan_(std::move(plan)), random_(plan_.seed) {
    for (const auto& [node, cards] : gpus_) {
      stack_.Create(Patched(T4Node(node, cards), node == "spare" ? kSpareTaint : "{}"));
    }
    stack_.Create(UrgentClass());
    for (Replica& replica : replicas_) replica.StartScheduler(plan_.election);
    CreatePods();
    AwaitScheduling();
  }

  // Returns, for each kind of fault, the most seconds that it took until a new pod was bound.
  std::map<std::string, double> InjectFaults() {
    std::map<std::string, double> longest;
    for (int pass = 0; pass < plan_.passes; ++pass) {
      for (std::vector<Fault> left = Faults(); !left.empty(); ++faults_) {
        std::swap(left[random_.Between(0, static_cast<int>(left.size()) - 1)], left.back());
        SCOPED_TRACE(left.back().name);
        longest[left.back().name] = std::max(longest[left.back().name], Endure(left.back()));
        left.pop_back();
      }
    }
    return longest;
  }

  void CheckOutcome() {
    // From here on no room may be kept for a long wait, so that any which is left shows as a leak.
    stack_.Helm("upgrade", {"settings.reserveAfterSeconds=0"});
    std::vector<std::string> faults;
    EXPECT_TRUE(Eventually([&] { return (faults = FaultsAtRest()).empty(); }))
        << testing::PrintToString(faults);
    EXPECT_THAT(audit_.faults(), testing::IsEmpty());
    EXPECT_THAT(gang_audit_.faults(), testing::IsEmpty());
    EXPECT_THAT(gang_audit_.started(), testing::Not(testing::IsEmpty()));
    EXPECT_GT(evicted_, 0);
    for (const Replica& replica : replicas_) {
      EXPECT_THAT(stack_.cluster().Log("slicepack-" + replica.name()),
                  testing::Not(testing::HasSubstr("overbooked")));
    }
    fmt::print("seed {}: {} faults, {} pods, {} deleted, {} bound\n", plan_.seed, faults_, created_,
               deleted_, audit_.bindings());
    fmt::print("{} pods evicted; {} gangs started, each partly bound for {:.1f} s at most\n",
               evicted_, gang_audit_.started().size(), gang_audit_.longest_partly_bound_s());
  }

 private:
  static constexpr const char* kSpareTaint =
      R"({"spec": {"taints": [{"key": "spare", "effect": "NoSchedule"}]}})";

  // Each step gets the replica that led before the fault.
  using Step = std::function<void(Replica&)>;
  struct Fault {
    std::string name;
    Step before;  // The round's pods are deleted and created.
    Step during;  // They are being scheduled.
    Step after;   // Scheduling has resumed.
  };

  static std::map<std::string, int> GpusOf(const FaultPlan& plan) {
    std::map<std::string, int> gpus = {{"spare", 1}};
    for (int i = 0; i < plan.nodes; ++i) gpus[fmt::format("n{}", i)] = kCardsPerNode;
    return gpus;
  }

  std::vector<Fault> Faults() {
    const auto on_both = [this](void (FaultProxy::*fault)()) -> Step {
      return [this, fault](Replica&) {
        for (Replica& replica : replicas_) (replica.proxy().*fault)();
      };
    };
    const auto refuse = [this](std::vector<int> statuses) -> Step {
      return [this, statuses = std::move(statuses)](Replica& leader) {
        const int status = random_.Pick(statuses);
        leader.proxy().Refuse(kBindings, status, 2);
        leader.proxy().Refuse(kNudges, status, 2);
        leader.proxy().Refuse({"GET", ""}, status, 2);
      };
    };
    const auto deliver_late = [this](Replica&) {
      for (Replica& replica : replicas_) {
        while (replica.proxy().HasKept()) replica.proxy().DeliverKept();
      }
    };
    // So that the leader goes down with Bindings on their way.
    const auto keep = [](Replica& leader) { leader.proxy().Keep(kBindings, 2); };
    // After a pause, a kube-scheduler takes up to 10 s to find that it has lost the Lease.
    const auto await_standby = [this, keep](Replica& leader) {
      const Replica& other = replicas_[&leader == replicas_.data() ? 1 : 0];
      EXPECT_TRUE(Eventually([&] { return Revive(), other.IsCandidate(); }));
      keep(leader);
    };
    const auto after_hold = on_both(&FaultProxy::ReleaseWatches);
    const auto drop = [=](void (FaultProxy::*fault)()) -> Step {
      return [cut = on_both(fault), after_hold](Replica& leader) {
        cut(leader);
        after_hold(leader);
      };
    };
    const auto hold = [](Replica& leader) { leader.proxy().HoldWatches(); };
    return {
        {"dropped watches", hold, drop(&FaultProxy::BreakWatches)},
        {"410", hold, drop(&FaultProxy::ExpireWatches)},
        {"stalled watches", on_both(&FaultProxy::StallWatches)},
        {"429", refuse({429})},
        {"5xx", refuse({500, 502, 503, 504})},
        {"lost Binding replies", [](Replica& leader) { leader.proxy().LoseReply(kBindings, 2); }},
        {"late Bindings", keep, nullptr, deliver_late},
        {"API server restart", nullptr, [this](Replica&) { stack_.cluster().RestartApiServer(); }},
        {"etcd restart", nullptr, [this](Replica&) { stack_.cluster().RestartEtcd(); }},
        {"kill -9 of slicepack", keep, [](Replica& leader) { leader.slicepack().Kill(); },
         deliver_late},
        {"kill -9 of the replica", await_standby,
         [this](Replica& leader) {
           leader.Kill();
           down_ = &leader;
         },
         deliver_late},
        {"SIGSTOP of the replica", await_standby, [](Replica& leader) { leader.Signal(SIGSTOP); },
         [deliver_late](Replica& leader) {
           leader.Signal(SIGCONT);
           deliver_late(leader);
         }}};
  }

  double Endure(const Fault& fault) {
    Replica& leader = replicas_[replicas_[0].Leads() ? 0 : 1];
    if (fault.before) fault.before(leader);
    DeletePods(plan_.pods_per_fault);
    CreatePods();
    if (fault.during) fault.during(leader);
    const auto start = std::chrono::steady_clock::now();
    AwaitScheduling();
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    if (fault.after) fault.after(leader);
    down_ = nullptr;
    for (Replica& replica : replicas_) replica.proxy().ClearRules();
    LetVictimsExit();
    return waited.count();
  }

  Json RandomPod(const std::string& name) {
    // A victim stays until LetVictimsExit, so that none goes during a gap in the audit's stream.
    return Patched(PodJson(name, random_.Pick<Labels>({{{"share", "100m"}},
                                                       {{"share", "250m"}},
                                                       {{"share", "400m"}},
                                                       {{"share", "600m"}},
                                                       {{"share", "1000m"}},
                                                       {{"memory", "7680Mi"}},
                                                       {{"share", "300m"}, {"count", "2"}}})),
                   R"({"spec": {"terminationGracePeriodSeconds": 120}})");
  }

  // A gang, an urgent pod or gang that takes three whole cards, and as many single pods as have
  // gone besides.
  void CreatePods() {
    const int round = rounds_++;
    std::vector<Json> pods = GangMembers(RandomPod(fmt::format("gang{}", round)), kGangSize);
    const bool is_gang = round % 2 == 0;
    const Json urgent =
        Urgent(PodJson(fmt::format("urgent{}", round), {{"count", is_gang ? "1" : "3"}}));
    std::ranges::copy(is_gang ? GangMembers(urgent, kGangSize) : Copies(urgent, 1),
                      std::back_inserter(pods));
    const int wanted = plan_.nodes * kPodsPerNode - (created_ - deleted_ - evicted_);
    while (std::ssize(pods) < wanted) {
      pods.push_back(RandomPod(fmt::format("p{}", created_ + pods.size())));
    }
    created_ += static_cast<int>(pods.size());
    stack_.CreateAll(pods);
    const auto is_seen = [&](const Json& pod) { return audit_.Has(NameOf(pod)); };
    if (!Eventually([&] { return std::ranges::all_of(pods, is_seen); }))
      throw Error("the audit has stalled");
  }

  // At least `count`. Urgent work lasts for two rounds at most, so that it always has victims.
  void DeletePods(int count) {
    const int target = deleted_ + count;
    DeleteWhole(fmt::format("urgent{}", rounds_ - 2));
    while (deleted_ < target) {
      const std::string name = random_.Pick(audit_.Names());
      DeleteWhole(name.substr(0, name.find('-')));
    }
  }

  // The pod or the gang of that name.
  void DeleteWhole(const std::string& whole) {
    for (const std::string& name : audit_.Names()) {
      if (name.substr(0, name.find('-')) != whole) continue;
      Delete(name);
      ++deleted_;
    }
  }

  void LetVictimsExit() {
    for (const std::string& name : stack_.Stopping()) {
      EXPECT_FALSE(name.starts_with("urgent")) << name << " was evicted";
      Delete(name);
      ++evicted_;
    }
  }

  // The audit must see it go before the next gap in its stream.
  void Delete(const std::string& name) {
    stack_.DeletePod(name);
    if (!Eventually([&] { return !audit_.Has(name); })) throw Error(name + " did not go");
  }

  // Until a new pod is bound, on the node that is kept free for it.
  void AwaitScheduling() {
    stack_.Create(Patched(PodJson("probe", {{"share", "100m"}}), R"({"spec": {
        "nodeSelector": {"kubernetes.io/hostname": "spare"},
        "tolerations": [{"key": "spare", "operator": "Exists"}]}})"));
    if (!Eventually([&] { return Revive(), audit_.IsBound("probe"); }, 120s)) {
      throw Error("scheduling did not resume");
    }
    Delete("probe");
  }

  void Revive() {
    for (Replica& replica : replicas_) {
      if (&replica != down_) replica.Revive();
    }
  }

  // Pods that wait though they fit or could preempt, broken gangs, and cards that a ledger has
  // otherwise than the API server.
  std::vector<std::string> FaultsAtRest() {
    Revive();
    LetVictimsExit();
    std::map<std::string, int> gpus = gpus_;
    gpus["spare"] = 0;
    const std::vector<Json> pods = stack_.Pods();
    const Audit truth(pods, gpus);
    std::vector<std::string> faults = truth.faults();
    std::map<std::string, int> members;
    for (const Json& pod : pods) {
      if (IsStopping(pod)) faults.push_back(NameOf(pod) + " is stopping");
      if (NameOf(pod).starts_with("urgent") && NodeOf(pod).empty())
        faults.push_back(NameOf(pod) + " waits");
      if (!GangOf(pod).empty()) ++members[GangOf(pod)];
    }
    for (const auto& [gang, count] : members) {
      if (count != kGangSize) faults.push_back("only a part of " + gang + " was evicted");
    }
    for (const Replica& replica : replicas_) {
      if (replica.Call("/readyz").status != 200) return {replica.name() + " is not ready"};
      for (const auto& [node, count] : gpus_) {
        const Json cards = replica.Ledger(node).at("gpus");
        for (int i = 0; i < count; ++i) {
          const Audit::Card card = node == "spare" ? Audit::Card() : truth.CardsOf(node)[i];
          if (cards[i]["usedMilli"] != card.milli || cards[i]["usedClients"] != card.clients) {
            faults.push_back(fmt::format("{} has {} {}", replica.name(), node, cards[i].dump()));
          }
        }
      }
    }
    return faults;
  }

  const FaultPlan plan_;
  const std::map<std::string, int> gpus_ = GpusOf(plan_);
  Seeded random_;
  Stack stack_{{.values = {"settings.reserveAfterSeconds=5"}}};
  std::array<Replica, 2> replicas_ = {Replica(stack_, "a"), Replica(stack_, "b")};
  const Replica* down_ = nullptr;  // Not to be restarted yet.
  StreamAudit audit_{stack_.api(), gpus_};
  GangAudit gang_audit_{stack_.api()};
  int rounds_ = 0;
  int evicted_ = 0;
  int created_ = 0;
  int deleted_ = 0;
  int faults_ = 0;
};

TEST(FaultRun, NoGpuIsOverbookedNoRoomLeaksAndEveryPodThatFitsIsBound) {
  if (!ControlPlane::CanNameHosts()) GTEST_SKIP() << "two schedulers need UTS namespaces";
  const char* seed = std::getenv("FAULT_SEED");
  const char* passes = std::getenv("FAULT_PASSES");
  FaultRun run(seed == nullptr ? FaultPlan()
                               : FaultPlan{.seed = static_cast<unsigned>(std::stoul(seed)),
                                           .nodes = 12,
                                           .passes = passes == nullptr ? 5 : std::stoi(passes),
                                           .pods_per_fault = 16,
                                           .election = ""});
  for (const auto& [fault, seconds] : run.InjectFaults()) {
    fmt::print("{:24} resumed within {:4.1f} s\n", fault, seconds);
    // Only the long form is timed: the short one shares its machine with other tests.
    EXPECT_TRUE(seed == nullptr || seconds <= 15 + 5) << fault;
  }
  run.CheckOutcome();
}

}  // namespace
}  // namespace slicepack
