// The one check that changes anything: it starts a pod on each kind of GPU node, and removes it.
#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <ctime>
#include <list>
#include <map>
#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

#include "extender/commands/doctor/checks.h"
#include "extender/commands/snapshot.h"
#include "extender/util/clock.h"
#include "formats/kubernetes/names.h"
#include "policies/explain/refusals.h"

namespace slicepack::doctor {
namespace {

constexpr size_t kMostProbesAtOnce = 20;
constexpr auto kProbePoll = std::chrono::milliseconds(250);
// A node that has just filled up may not have room again for days.
constexpr auto kUnschedulablePatience = std::chrono::seconds(10);
// Longer than any run waits, so that only the pods of a run that was killed are this old.
constexpr int64_t kAbandonedS = 3700;

// Set by a signal, so that the pods are removed before the command ends.
std::atomic<bool> is_interrupted = false;

// Nodes that agree in all of this are presumed to deliver alike.
std::string KindOf(const NodeState& state, const Json& info, const Installation& install) {
  const Node& node = state.node;
  const std::string_view driver = ValueIn(node.labels, "nvidia.com/cuda.driver-version.major");
  return fmt::format("{}|{}|{}|{}|{}|{}|{}|{}|{}", node.gpus[0].model, StringAt(info, "osImage"),
                     StringAt(info, "containerRuntimeVersion"), StringAt(info, "architecture"),
                     driver, node.has_operator_toolkit,
                     NameOf(ChooseDeviceNames(node, install.runtime_class, install.runtime_signs)),
                     node.has_inventory, std::ranges::all_of(node.devices, &Device::is_mig));
}

class Prober {
 public:
  Prober(kube::Client& client, const Installation& install, Findings& findings)
      : client_(client),
        install_(install),
        findings_(findings),
        pods_path_(install.ProbePath("pods")) {}
  Prober(const Prober&) = delete;
  Prober& operator=(const Prober&) = delete;
  ~Prober() {
    for (const Running& probe : running_) Remove(probe.name);
  }

  void RemoveAbandoned() {
    client_.List(pods_path_ + "?labelSelector=" + kube::Escape(names::kProbe),
                 [&](const Json& pod) {
                   const PodObject object = ReadPodObject(pod);
                   if (object.pod->name.starts_with("slicepack-doctor-") &&
                       object.started_s + kAbandonedS < std::time(nullptr)) {
                     Remove(object.pod->name);
                   }
                 });
  }

  // Starts a probe on the first of these nodes that has room.
  void Start(const std::vector<const NodeState*>& alike) {
    std::vector<std::pair<const Node*, std::string>> closed;
    for (const NodeState* state : alike) {
      const Json pod = ProbePodFor(state->node, install_);
      Json named = pod;
      named["metadata"]["name"] = "probe";
      const PodObject object = ReadPodObject(named);
      const Fit fit = CheckFit(*state, *object.pod);
      if (fit.fits()) return Create(pod, state->node);
      closed.emplace_back(&state->node, Describe(fit, *object.pod));
    }
    for (const auto& [node, why] : closed) {
      findings_.Warn("node " + node->name, "not probed: the " + why,
                     "run this again when a node of its kind takes pods; the probe evicts nothing");
    }
  }

  void AwaitAll() {
    const Time start = Clock::now();
    while (!running_.empty()) {
      std::this_thread::sleep_for(kProbePoll);
      if (is_interrupted) throw Error("was interrupted");
      running_.remove_if([&](const Running& probe) {
        const bool is_over = Conclude(probe, Clock::now() - start);
        if (is_over) Remove(probe.name);
        return is_over;
      });
    }
  }

 private:
  struct Running {
    std::string name;
    const Node* node;
  };

  void Create(const Json& pod, const Node& node) {
    try {
      const Json created = CreateProbe(client_, install_, pod);
      running_.push_back({StringAt(ObjectAt(created, "metadata"), "name"), &node});
    } catch (const kube::ApiError& error) {
      if (std::exchange(was_refused_, true)) return;
      findings_.Fail("namespace " + install_.probe_namespace,
                     fmt::format("the probe was refused: {}", error.what()),
                     "mend the other findings, or name another with --namespace");
    }
  }

  void Remove(const std::string& name) {
    try {
      client_.Delete(fmt::format("{}/{}?gracePeriodSeconds=0", pods_path_, kube::Escape(name)));
    } catch (const kube::ApiError& error) {
      if (error.status() != 404) spdlog::warn("cannot remove pod {}: {}", name, error.what());
    }
  }

  // The kubelet reports a sandbox that it cannot make only in an Event.
  std::string LastWarningOf(const std::string& name) {
    std::string message;
    client_.List(install_.ProbePath("events") +
                     "?fieldSelector=" + kube::Escape("type=Warning,involvedObject.name=" + name),
                 [&](const Json& event) { message = StringAt(event, "message"); });
    return message.empty() ? "the kubelet reported nothing within --probe-timeout" : message;
  }

  // Returns whether there is no more to wait for.
  bool Conclude(const Running& probe, Clock::duration waited) {
    const Node& node = *probe.node;
    const bool is_late = waited > std::chrono::seconds(install_.probe_timeout_s);
    const Json pod = GetIfAny(client_, fmt::format("{}/{}", pods_path_, kube::Escape(probe.name)));
    if (pod.is_null()) {
      Report(node, {ProbeResult::Kind::kUnproven, "the probe was deleted", "run this again"});
    } else if (const PodObject object = ReadPodObject(pod); object.node.empty()) {
      if (!is_late && (object.refusal.empty() || waited < kUnschedulablePatience)) return false;
      Report(node, JudgeUnbound(object, node));
    } else if (const auto result = JudgeProbe(pod, node, install_)) {
      Report(node, *result);
    } else {
      if (!is_late) return false;
      Report(node, JudgeStartFailure(LastWarningOf(probe.name), node));
    }
    return true;
  }

  ProbeResult JudgeUnbound(const PodObject& object, const Node& node) const {
    if (object.refusal.empty()) {
      return {ProbeResult::Kind::kFailed,
              fmt::format("the scheduler {} did not try the probe", object.scheduler),
              "check that a kube-scheduler with a profile of that name runs"};
    }
    // The node had room when the probe was made, so it is looked at again.
    const Snapshot now(client_, install_.settings_name.ns + "/" + install_.settings_name.name);
    const NodeState* state = now.ledger().FindNode(node.name);
    const Fit fit = state == nullptr ? Fit{Reason::kNodeCordoned} : CheckFit(*state, *object.pod);
    const bool is_full = !fit.fits() && fit.could_hold() && fit.reason != Reason::kTaint;
    return {is_full ? ProbeResult::Kind::kUnproven : ProbeResult::Kind::kFailed,
            fmt::format("the probe was not placed: {}", WithoutPreemptionNote(object.refusal)),
            is_full ? "run this again when the node has room; the probe evicts nothing"
                    : "check what the RuntimeClass and the namespace select, and slicepack's log"};
  }

  void Report(const Node& node, const ProbeResult& result) {
    const std::string subject = "node " + node.name;
    switch (result.kind) {
      case ProbeResult::Kind::kPassed:
        return findings_.Pass(subject, result.words);
      case ProbeResult::Kind::kUnproven:
        return findings_.Warn(subject, result.words, result.fix);
      case ProbeResult::Kind::kFailed:
        return findings_.Fail(subject, result.words, result.fix);
    }
  }

  kube::Client& client_;
  const Installation& install_;
  Findings& findings_;
  const std::string pods_path_;
  std::list<Running> running_;
  bool was_refused_ = false;
};

}  // namespace

void ProbeNodes(kube::Client& client, Installation& install, Findings& findings) {
  if (!install.delivers_variable) {
    return findings.Warn(
        "webhook.delivery",
        "it is plugin, so the kubelet gives pods their GPUs, and nothing is probed",
        "leave out --probe");
  }
  if (install.skips_probe_namespace) {
    return findings.Warn("namespace " + install.probe_namespace,
                         "nothing is probed, since its pods would bypass slicepack",
                         "name another with --namespace");
  }
  if (install.probe_image.empty()) {
    return findings.Fail("--probe-image", "there is no installed slicepack whose image to use",
                         "name any image with sh and glibc");
  }
  Snapshot snapshot(client, install.settings_name.ns + "/" + install.settings_name.name);
  std::map<std::string, std::vector<const NodeState*>> kinds;
  client.List(kNodesPath, [&](const Json& listed) {
    const NodeState* state =
        snapshot.ledger().FindNode(StringAt(ObjectAt(listed, "metadata"), "name"));
    if (state == nullptr || state->node.pinning != Pinning::kAllowed ||
        state->node.devices.empty()) {
      return;
    }
    kinds[KindOf(*state, ObjectAt(ObjectAt(listed, "status"), "nodeInfo"), install)].push_back(
        state);
  });
  if (kinds.empty()) {
    return findings.Warn("the cluster", "no node takes pinned pods, so nothing is probed",
                         "run this again when there is one");
  }
  for (const int signal : {SIGINT, SIGTERM})
    std::signal(signal, [](int) { is_interrupted = true; });
  Prober prober(client, install, findings);
  prober.RemoveAbandoned();
  size_t started = 0;
  for (const auto& [kind, alike] : kinds) {
    prober.Start(alike);
    if (++started % kMostProbesAtOnce == 0) prober.AwaitAll();
  }
  prober.AwaitAll();
}

}  // namespace slicepack::doctor
