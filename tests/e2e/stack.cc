#include "tests/e2e/stack.h"

#include <fmt/core.h>
#include <httplib.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <sstream>

#include "model/text.h"
#include "tests/support/free_port.h"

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

std::string Checked(const RunResult& result) {
  if (result.exit_code != 0) throw Error(result.err);
  return result.out;
}

}  // namespace

Stack::Stack() : api_({.kubeconfig = cluster_.kubeconfig()}), port_(FreePort()) {
  Checked(cluster_.Kubectl(
      {"create", "--validate=false", "--filename", SLICEPACK_SOURCE_DIR "/deploy/rbac.yaml"}));
  const Json request = api_.Create(
      "/api/v1/namespaces/slicepack-system/serviceaccounts/slicepack/token", Json::object());
  std::string text = FileText(cluster_.kubeconfig());
  text.replace(text.find(cluster_.token()), cluster_.token().size(),
               StringAt(At(request, "status"), "token"));
  limited_kubeconfig_ = cluster_.folder().Write("slicepack.kubeconfig", text);
}

FaultProxy& Stack::proxy() { return proxy_ ? *proxy_ : proxy_.emplace(cluster_); }

Process& Stack::LaunchSlicepack(const Argv& flags) {
  Argv argv = {BuiltProgram("slicepack"), "serve", fmt::format("--listen=127.0.0.1:{}", port_),
               "--kubeconfig=" + (proxy_ ? proxy_->kubeconfig() : limited_kubeconfig_)};
  argv.insert(argv.end(), flags.begin(), flags.end());
  return cluster_.Start("slicepack", argv);
}

Process& Stack::StartSlicepack(const Argv& flags) {
  Process& process = LaunchSlicepack(flags);
  if (!Eventually([&] { return !process.IsRunning() || Call("/readyz").status == 200; }) ||
      !process.IsRunning()) {
    throw Error("slicepack did not become ready");
  }
  return process;
}

Process& Stack::StartScheduler(const std::string& without) {
  std::istringstream printed(Checked(RunProgram(
      {BuiltProgram("slicepack"), "scheduler-config", "--kubeconfig=" + limited_kubeconfig_,
       fmt::format("--url=http://127.0.0.1:{}", port_)})));
  std::string config;
  for (std::string line; std::getline(printed, line);) {
    if (without.empty() || line.find(without) == std::string::npos) config += line + "\n";
  }
  return cluster_.StartScheduler(cluster_.folder().Write("scheduler.yaml", config));
}

void Stack::Start(const std::vector<Json>& nodes) {
  CreateAll(nodes);
  StartSlicepack();
  StartScheduler();
}

RunResult Stack::Command(Argv arguments) const {
  arguments.insert(arguments.begin(), BuiltProgram("slicepack"));
  arguments.push_back("--kubeconfig=" + cluster_.kubeconfig());
  return RunProgram(arguments);
}

Stack::Reply Stack::Call(const std::string& path, const std::string& body) const {
  httplib::Client client("127.0.0.1", port_);
  client.set_read_timeout(std::chrono::seconds(60));
  const httplib::Result result =
      body.empty() ? client.Get(path) : client.Post(path, body, "application/json");
  return result ? Reply{result->status, result->body} : Reply{};
}

std::vector<std::string> Stack::Filter(const Json& pod,
                                       const std::vector<std::string>& nodes) const {
  const Json reply =
      ParseJson(Call("/filter", DumpJson({{"Pod", pod}, {"NodeNames", nodes}})).body);
  const Json& passed = ArrayAt(reply, "NodeNames");
  return {passed.begin(), passed.end()};
}

std::string Stack::Bind(const Json& pod, const std::string& node) const {
  const Json args = {{"PodName", NameOf(pod)},
                     {"PodNamespace", "default"},
                     {"PodUID", pod["metadata"]["uid"]},
                     {"Node", node}};
  return StringAt(ParseJson(Call("/bind", DumpJson(args)).body), "Error");
}

Json Stack::Ledger(const std::string& node) const {
  const Json document = ParseJson(Call("/v1/cluster").body);
  for (const Json& entry : document["nodes"]) {
    if (StringAt(entry, "name") == node) return entry;
  }
  return nullptr;
}

int Stack::UsedMilli(const std::string& node, int gpu) const {
  return Ledger(node).at("gpus").at(gpu).at("usedMilli");
}

Json Stack::Create(const Json& object) { return api_.Create(CollectionOf(object), object); }

void Stack::CreateAll(const std::vector<Json>& objects) {
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> workers(8);
  for (auto& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (size_t i = next++; i < objects.size(); i = next++) Create(objects[i]);
    });
  }
  for (auto& worker : workers) worker.get();
}

void Stack::DeletePod(const std::string& name) {
  api_.Delete(fmt::format("{}/{}?gracePeriodSeconds=0", kDefaultPods, name));
}

Json Stack::Pod(const std::string& name) {
  return api_.Get(fmt::format("{}/{}", kDefaultPods, name));
}

std::vector<Json> Stack::Pods() {
  std::vector<Json> pods;
  api_.List(kDefaultPods, [&](const Json& pod) { pods.push_back(pod); });
  return pods;
}

int Stack::CountBound(const std::string& prefix) {
  return static_cast<int>(std::ranges::count_if(Pods(), [&](const Json& pod) {
    return NameOf(pod).starts_with(prefix) && !NodeOf(pod).empty();
  }));
}

Json Stack::AwaitBound(const std::string& name) {
  Json pod;
  if (!Eventually([&] { return !NodeOf(pod = Pod(name)).empty(); })) {
    throw Error(fmt::format("{} was not bound: {}", name, DumpJson(pod["status"])));
  }
  return pod;
}

void Stack::AwaitSettled(const std::string& prefix, int bound) {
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

std::string Stack::AwaitEvent(const std::string& name, const std::string& words) {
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
