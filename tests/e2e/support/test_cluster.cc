#include "tests/e2e/support/test_cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "model/util/error.h"
#include "model/util/text.h"
#include "tests/support/eventually.h"

namespace slicepack {
namespace {

constexpr const char* kDefaultPods = "/api/v1/namespaces/default/pods";

std::string CollectionOf(const Json& object) {
  const std::string& version = StringAt(object, "apiVersion");
  const std::string& ns = StringAt(At(object, "metadata"), "namespace");
  const std::string kind = Lowercase(StringAt(object, "kind"));
  return fmt::format("/{}/{}/{}{}{}", version == "v1" ? "api" : "apis", version,
                     ns.empty() ? "" : "namespaces/" + ns + "/", kind,
                     kind.ends_with('s') ? "es" : "s");
}

bool WasRefused(const Json& pod) {
  return std::ranges::any_of(ArrayAt(At(pod, "status"), "conditions"), [](const Json& condition) {
    return StringAt(condition, "reason") == "Unschedulable";
  });
}

}  // namespace

std::string Checked(const RunResult& result) {
  if (result.exit_code != 0) throw Error(result.out + result.err);
  return result.out;
}

TestCluster::TestCluster(const Argv& cluster_flags)
    : cluster_(cluster_flags), api_({.kubeconfig = cluster_.kubeconfig()}) {}

RunResult TestCluster::Command(Argv arguments) const {
  arguments.insert(arguments.begin(), BuiltProgram("slicepack"));
  arguments.push_back("--kubeconfig=" + cluster_.kubeconfig());
  return RunProgram(arguments);
}

Json TestCluster::Create(const Json& object) { return api_.Create(CollectionOf(object), object); }

void TestCluster::CreateAll(const std::vector<Json>& objects) {
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> workers(8);
  for (auto& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (size_t i = next++; i < objects.size(); i = next++) Create(objects[i]);
    });
  }
  for (auto& worker : workers) worker.get();
}

void TestCluster::DeletePod(const std::string& name) {
  api_.Delete(fmt::format("{}/{}?gracePeriodSeconds=0", kDefaultPods, name));
}

void TestCluster::DeletePods() {
  api_.Delete(fmt::format("{}?gracePeriodSeconds=0", kDefaultPods));
}

Json TestCluster::Pod(const std::string& name) {
  return api_.Get(fmt::format("{}/{}", kDefaultPods, name));
}

std::vector<Json> TestCluster::Pods() {
  std::vector<Json> pods;
  api_.List(kDefaultPods, [&](const Json& pod) { pods.push_back(pod); });
  return pods;
}

int TestCluster::CountBound(const std::string& prefix) {
  return static_cast<int>(std::ranges::count_if(Pods(), [&](const Json& pod) {
    return NameOf(pod).starts_with(prefix) && !NodeOf(pod).empty();
  }));
}

std::vector<std::string> TestCluster::Stopping() {
  std::vector<std::string> names;
  for (const Json& pod : Pods()) {
    if (IsStopping(pod)) names.push_back(NameOf(pod));
  }
  return names;
}

std::vector<std::string> TestCluster::AwaitStopping(size_t count,
                                                    std::chrono::milliseconds linger) {
  if (!Eventually([&] { return Stopping().size() >= count; })) {
    throw Error(fmt::format("{} pods are stopping, not {}", Stopping().size(), count));
  }
  std::this_thread::sleep_for(linger);
  return Stopping();
}

Json TestCluster::AwaitTried(const std::string& name) {
  Json pod;
  if (!Eventually([&] { return !NodeOf(pod = Pod(name)).empty() || WasRefused(pod); })) {
    throw Error(fmt::format("{} was not tried: {}", name, DumpJson(pod["status"])));
  }
  return pod;
}

Json TestCluster::AwaitBound(const std::string& name) {
  Json pod;
  if (!Eventually([&] { return !NodeOf(pod = Pod(name)).empty(); })) {
    throw Error(fmt::format("{} was not bound: {}", name, DumpJson(pod["status"])));
  }
  return pod;
}

void TestCluster::AwaitSettled(const std::string& prefix, int bound) {
  const auto settled = [&] {
    int count = 0;
    for (const Json& pod : Pods()) {
      if (!NameOf(pod).starts_with(prefix)) continue;
      if (NodeOf(pod).empty() && !WasRefused(pod)) return false;
      if (!NodeOf(pod).empty()) ++count;
    }
    return count == bound;
  };
  if (!Eventually(settled)) {
    throw Error(fmt::format("{} pods {}* are bound, not {}, or some were never tried",
                            CountBound(prefix), prefix, bound));
  }
}

std::string TestCluster::AwaitEvent(const std::string& name, const std::string& words) {
  std::string found;
  std::string seen;
  const auto appeared = [&] {
    seen.clear();
    api_.List("/api/v1/events?fieldSelector=" + kube::Escape("involvedObject.name=" + name),
              [&](const Json& event) {
                const std::string& message = StringAt(event, "message");
                if (message.find(words) != std::string::npos) found = message;
                seen += "\n  " + message;
              });
    return !found.empty();
  };
  if (!Eventually(appeared)) {
    throw Error(fmt::format("no Event of {} says \"{}\":{}", name, words, seen));
  }
  return found;
}

}  // namespace slicepack
