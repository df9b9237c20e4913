#include "extender/explain/wait_cause.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "formats/codec/messages.h"
#include "policies/planning/pod_classes.h"

namespace slicepack {
namespace {

// The cause, if it is one that the nodes have no say in.
std::optional<WaitCause> CauseInThePod(const PodObject& object) {
  if (!object.pod->request_error.empty()) {
    return WaitCause{ReasonName(Reason::kBadRequest), object.pod->request_error};
  }
  if (!object.gates.empty()) {
    return WaitCause{kGated,
                     fmt::format("It is held back by the scheduling gate{} {}.",
                                 object.gates.size() == 1 ? "" : "s", SomeOf(object.gates))};
  }
  // A pod of a manifest has no revision, and is only asked about.
  if (object.refusal.empty() && object.revision != 0) {
    return WaitCause{kNotTried,
                     fmt::format("No scheduler named {} has tried it yet.", object.scheduler)};
  }
  return std::nullopt;
}

std::string MissText(const NearestMiss& miss) {
  if (miss.words.empty()) return "The cluster has no nodes.";
  if (miss.reason == Reason::kNoGpus) return "No node advertises a GPU.";
  if (miss.candidates == 1) {
    return SaidOf("Only one node could hold it, and " + miss.node, /*is_plural=*/false,
                  miss.words) +
           ".";
  }
  const std::string subject =
      miss.candidates == 0
          ? "No node could hold it. The nearest"
          : fmt::format("Of the {} nodes that could hold it, the nearest", miss.candidates);
  return SaidOf(subject, /*is_plural=*/false, miss.words) + ".";
}

}  // namespace

std::string SaidOf(const std::string& subject, bool is_plural, const std::string& words) {
  const std::string rest = words.substr(words.find(' '));
  return subject + (!is_plural && rest.starts_with(" were ") ? " was" + rest.substr(5) : rest);
}

WaitCause CauseOf(const PodObject& object, const NearestMiss* miss) {
  if (std::optional<WaitCause> cause = CauseInThePod(object)) return *std::move(cause);
  const std::string_view said = WithoutPreemptionNote(object.refusal);
  if (miss == nullptr) return {kNotEvaluated, fmt::format("kube-scheduler said: {}", said)};
  if (miss->fitting == 0) return {ReasonName(miss->reason), MissText(*miss)};
  if (object.refusal.empty()) return {};
  return {kOtherReason, fmt::format("There is room on {}, but kube-scheduler last said: {}",
                                    Counted(miss->fitting, "node"), said)};
}

WaitSurvey::WaitSurvey(std::vector<PodObject> pods, size_t nodes, size_t most_checks)
    : pods_(std::move(pods)), kind_by_pod_(pods_.size(), -1) {
  std::ranges::sort(pods_, [](const PodObject& a, const PodObject& b) {
    return std::tie(b.pod->priority, a.started_s, a.pod->ns, a.pod->name) <
           std::tie(a.pod->priority, b.started_s, b.pod->ns, b.pod->name);
  });
  std::vector<InputPod> input_pods(pods_.size());
  for (size_t i = 0; i < pods_.size(); ++i) {
    // These bear only on preemption, and each pod of a job may have its own.
    auto pod = std::make_shared<Pod>(*pods_[i].pod);
    pod->companions.clear();
    pod->grace_s = 0;
    input_pods[i].pod = std::move(pod);
  }
  const PodClasses classes(input_pods, {});
  const size_t most_kinds = std::max<size_t>(1, most_checks / std::max<size_t>(1, nodes));
  std::map<std::pair<int, std::string>, int> kinds;
  for (size_t i = 0; i < pods_.size(); ++i) {
    const PodObject& object = pods_[i];
    if (CauseInThePod(object)) continue;
    // Room may be kept for a pod that has preempted, so it is a kind of its own.
    const bool is_nominated = !object.nominated_node.empty() || !object.nomination.empty();
    const std::pair key(classes.IndexOf(input_pods[i]), is_nominated ? object.pod->uid : "");
    if (!kinds.contains(key) && kinds_.size() == most_kinds) continue;
    const auto [entry, is_new] = kinds.try_emplace(key, kinds_.size());
    if (is_new) kinds_.push_back({&object});
    kind_by_pod_[i] = entry->second;
  }
}

std::set<std::string> WaitSurvey::LabelKeys() const {
  std::set<std::string> keys;
  for (const Kind& kind : kinds_) keys.merge(kind.example->pod->node_selector.LabelKeys());
  return keys;
}

void WaitSurvey::AddNode(const NodeState& state) {
  OpenCopy open;
  for (Kind& kind : kinds_)
    kind.miss.Offer(state, *kind.example->pod, kind.example->nominated_node, &open);
}

std::vector<WaitingPod> WaitSurvey::Finish() const {
  std::vector<WaitingPod> waiting;
  waiting.reserve(pods_.size());
  for (size_t i = 0; i < pods_.size(); ++i) {
    const PodObject& object = pods_[i];
    const NearestMiss* miss = kind_by_pod_[i] < 0 ? nullptr : &kinds_[kind_by_pod_[i]].miss;
    waiting.push_back({object.pod, object.started_s, CauseOf(object, miss), object.gates,
                       std::string(WithoutPreemptionNote(object.refusal))});
  }
  return waiting;
}

std::vector<WaitingPod> SurveyWaiting(std::vector<PodObject> pods, const Ledger& ledger) {
  const std::vector<const NodeState*> nodes = ledger.Nodes();
  WaitSurvey survey(std::move(pods), nodes.size(), 10 * WaitSurvey::kChecksOfServer);
  for (const NodeState* state : nodes) survey.AddNode(*state);
  return survey.Finish();
}

}  // namespace slicepack
