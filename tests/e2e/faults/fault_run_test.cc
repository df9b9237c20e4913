// Two replicas, a full cluster whose pods come and go, and one fault after another. The short form
// runs by default; FAULT_SEED=N selects the long one. docs/benchmarks.md describes both.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "tests/e2e/support/audits/audit.h"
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
  std::string election = "  leaseDuration: 3s\n  renewDeadline: 2500ms\n  retryPeriod: 300ms";
};

class FaultRun {
 public:
  static constexpr int kCardsPerNode = 4;
  static constexpr int kPodsPerNode = 9;  // A few more than fit.

  explicit FaultRun(FaultPlan plan) : plan_(std::move(plan)), random_(plan_.seed) {
    for (const auto& [node, cards] : gpus_) {
      stack_.Create(Patched(T4Node(node, cards), node == "spare" ? kSpareTaint : "{}"));
    }
    for (Replica& replica : replicas_) replica.StartScheduler(plan_.election);
    CreatePods(plan_.nodes * kPodsPerNode);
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
    std::vector<std::string> faults;
    EXPECT_TRUE(Eventually([&] { return (faults = FaultsAtRest()).empty(); }))
        << testing::PrintToString(faults);
    EXPECT_THAT(audit_.faults(), testing::IsEmpty());
    for (const Replica& replica : replicas_) {
      EXPECT_THAT(stack_.cluster().Log("slicepack-" + replica.name()),
                  testing::Not(testing::HasSubstr("overbooked")));
    }
    fmt::print("seed {}: {} faults, {} pods, {} deleted, {} bound\n", plan_.seed, faults_, created_,
               deleted_, audit_.bindings());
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
    CreatePods(plan_.pods_per_fault);
    if (fault.during) fault.during(leader);
    const auto start = std::chrono::steady_clock::now();
    AwaitScheduling();
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    if (fault.after) fault.after(leader);
    down_ = nullptr;
    for (Replica& replica : replicas_) replica.proxy().ClearRules();
    return waited.count();
  }

  void CreatePods(int count) {
    std::vector<Json> pods;
    pods.reserve(count);
    for (int i = 0; i < count; ++i) {
      pods.push_back(PodJson(fmt::format("p{}", created_++),
                             random_.Pick<Labels>({{{"share", "100m"}},
                                                   {{"share", "250m"}},
                                                   {{"share", "400m"}},
                                                   {{"share", "600m"}},
                                                   {{"share", "1000m"}},
                                                   {{"memory", "7680Mi"}},
                                                   {{"share", "300m"}, {"count", "2"}}})));
    }
    stack_.CreateAll(pods);
  }

  void DeletePods(int count) {
    for (int i = 0; i < count; ++i, ++deleted_) Delete(random_.Pick(audit_.Names()));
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

  // Pods that wait though they fit, and cards that a ledger has otherwise than the API server.
  std::vector<std::string> FaultsAtRest() {
    Revive();
    std::map<std::string, int> gpus = gpus_;
    gpus["spare"] = 0;
    const Audit truth(stack_.Pods(), gpus);
    std::vector<std::string> faults = truth.faults();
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
  Stack stack_;
  std::array<Replica, 2> replicas_ = {Replica(stack_, "a"), Replica(stack_, "b")};
  const Replica* down_ = nullptr;  // Not to be restarted yet.
  StreamAudit audit_{stack_.api(), gpus_};
  int created_ = 0;
  int deleted_ = 0;
  int faults_ = 0;
};

TEST(FaultRun, NoGpuIsOverbookedNoRoomLeaksAndEveryPodThatFitsIsBound) {
  if (!ControlPlane::CanNameHosts()) GTEST_SKIP() << "two schedulers need UTS namespaces";
  const char* seed = std::getenv("FAULT_SEED");
  FaultRun run(seed == nullptr ? FaultPlan()
                               : FaultPlan{.seed = static_cast<unsigned>(std::stoul(seed)),
                                           .nodes = 12,
                                           .passes = 5,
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
