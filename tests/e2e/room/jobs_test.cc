// Gangs that the real Job controller makes, through the webhook. Each shortage has a pool of its
// own, with room for six workers, and the three go through the steps together.
#include <fmt/core.h>

#include "tests/e2e/room/shortage.h"
#include "tests/e2e/support/audits/gang_audit.h"

namespace slicepack {
namespace {

Json JobOf(Json pod, int pods, const Labels& asks) {
  Json job = ParseJson(R"({"apiVersion": "batch/v1", "kind": "Job"})");
  job["metadata"] = {{"name", NameOf(pod)}, {"namespace", "default"}};
  Json annotations = pod["metadata"].value("annotations", Json::object());
  for (const auto& [key, value] : asks) annotations["slicepack.io/" + key] = value;
  pod["spec"].erase("schedulerName");
  pod["spec"]["restartPolicy"] = "Never";
  job["spec"] = {{"completionMode", "Indexed"}, {"completions", pods}, {"parallelism", pods}};
  job["spec"]["template"] = {{"metadata", {{"annotations", annotations}}}, {"spec", pod["spec"]}};
  return job;
}

class JobPool {
 public:
  JobPool(Stack& stack, Shortage shortage)
      : stack_(stack), shortage_(shortage), pool_(ShortageName(shortage)) {}

  void SubmitTwoJobs() {
    for (const char* name : {"-a", "-b"}) {
      stack_.Create(JobOf(Worker(pool_ + name), 4, {{"gang-size", "4"}}));
    }
  }

  void OneRunsWholeAndLosesAMember() {
    Await(pool_, 8, 4);
    const bool is_a = !Live(pool_ + "-a", /*bound=*/true).empty();
    first_ = pool_ + (is_a ? "-a" : "-b");
    second_ = pool_ + (is_a ? "-b" : "-a");
    End(Await(first_, 4, 4)[0], "Failed");
  }

  void TheReplacementStartsAloneAndItsSiblingsSucceed() {
    const std::vector<std::string> workers = Await(first_, 4, 4);
    Await(second_, 4, 0);
    for (int i = 1; i < 4; ++i) End(workers[i], "Succeeded");
  }

  void TheOtherJobStartsAndTheLastPodFails() {
    Await(second_, 4, 4);
    End(Await(first_, 1, 1)[0], "Failed");
  }

  // With the retried pod, there is room for only one of the two workers.
  void TheRetryStartsAloneAndALauncherComes() {
    Await(first_, 1, 1);
    const Labels gang = {{"gang", pool_ + "-mpi"}, {"gang-size", "3"}};
    Json launcher = PodJson(pool_ + "-mpi-launcher", {});
    launcher["spec"]["nodeSelector"]["pool"] = "head";
    stack_.Create(JobOf(launcher, 1, gang));
    stack_.Create(JobOf(Worker(pool_ + "-mpi-worker"), 2, gang));
  }

  void TheLauncherWaitsForItsWorkers() {
    Await(pool_ + "-mpi", 3, 0);
    stack_.AwaitEvent(Live(pool_ + "-mpi-launcher", /*bound=*/false).at(0), "2 of 3 members");
    Await(pool_ + "-mpi", 3, 0);
    End(Await(first_, 1, 1)[0], "Succeeded");
  }

  void TheLauncherStartsWithThem() { Await(pool_ + "-mpi", 3, 3); }

 private:
  Json Worker(const std::string& name) const { return SizedPod(name, pool_, shortage_, 4); }

  // The pods that have not ended, and are bound or else are not.
  std::vector<std::string> Live(const std::string& prefix, bool bound) {
    std::vector<std::string> names;
    for (const Json& pod : stack_.Pods()) {
      if (NameOf(pod).starts_with(prefix) && pod["status"]["phase"] == "Pending" &&
          NodeOf(pod).empty() != bound) {
        names.push_back(NameOf(pod));
      }
    }
    return names;
  }

  // Until there are that many `pods` which have not ended. Returns those that are bound.
  std::vector<std::string> Await(const std::string& prefix, size_t pods, size_t bound) {
    std::vector<std::string> names;
    if (!Eventually([&] {
          names = Live(prefix, true);
          return names.size() == bound && Live(prefix, false).size() == pods - bound;
        })) {
      throw Error(
          fmt::format("{} pods {}* are bound, not {} of {}", names.size(), prefix, bound, pods));
    }
    return names;
  }

  // It ended long ago, so the controller replaces a failed pod without its back-off.
  void End(const std::string& name, const std::string& phase) {
    Json patch = ParseJson(R"({"status": {"containerStatuses": [{"name": "main", "image": "app",
        "state": {"terminated": {"exitCode": 0, "finishedAt": "2020-01-01T00:00:00Z"}}}]}})");
    patch["status"]["phase"] = phase;
    stack_.api().MergePatch("/api/v1/namespaces/default/pods/" + name + "/status", patch);
  }

  Stack& stack_;
  Shortage shortage_;
  std::string pool_;
  std::string first_;  // The Job that ran first.
  std::string second_;
};

TEST(Jobs, StartWholeAndTheirReplacementsStartAlone) {
  Stack stack({.webhook = true});
  stack.cluster().StartControllerManager({"job"});
  std::vector<JobPool> pools;
  pools.reserve(kShortages.size());
  for (const Shortage shortage : kShortages) {
    stack.CreateAll(PoolNodes(ShortageName(shortage), 3));
    pools.emplace_back(stack, shortage);
  }
  stack.Start({NodeJson("head", {{"pool", "head"}}, {})});
  const GangAudit audit(stack.api());

  for (const auto step :
       {&JobPool::SubmitTwoJobs, &JobPool::OneRunsWholeAndLosesAMember,
        &JobPool::TheReplacementStartsAloneAndItsSiblingsSucceed,
        &JobPool::TheOtherJobStartsAndTheLastPodFails,
        &JobPool::TheRetryStartsAloneAndALauncherComes, &JobPool::TheLauncherWaitsForItsWorkers,
        &JobPool::TheLauncherStartsWithThem}) {
    for (JobPool& pool : pools) (pool.*step)();
  }
  EXPECT_TRUE(Eventually([&] { return audit.started().size() == 3 * pools.size(); }));
  EXPECT_THAT(audit.faults(), testing::IsEmpty());
}

}  // namespace
}  // namespace slicepack
