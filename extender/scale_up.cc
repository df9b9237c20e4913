#include "extender/scale_up.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>
#include <utility>

#include "formats/names.h"

namespace slicepack {
namespace {

constexpr auto kScaleUpPeriod = std::chrono::seconds(1);
constexpr auto kScaleUpRetry = std::chrono::seconds(5);
// Brings back a placeholder that someone deleted.
constexpr auto kPlaceholderResync = std::chrono::seconds(15);
constexpr int kMostMarksAtOnce = 50;

bool HasFreeShare(const NodeState& state, Milli share) {
  return state.node.pinning == Pinning::kAllowed &&
         std::ranges::any_of(state.usage.devices(),
                             [&](const Load& used) { return used.milli + share <= kWholeGpu; });
}

bool IsOfType(const Node& node, const NodeType& type) {
  return std::ranges::includes(node.labels, type.labels);
}

}  // namespace

ScaleUp::ScaleUp(Guarded<Planner>& planner, kube::Client& client, Leadership& leadership,
                 ObjectName settings_name, Evictor::Reporter report)
    : planner_(planner),
      client_(client),
      leadership_(leadership),
      settings_name_(std::move(settings_name)),
      report_(std::move(report)) {
  ticks_.Post([this] { Tick(); }, kScaleUpPeriod);
}

void ScaleUp::Tick() {
  try {
    const Settings settings = *settings_.Lock();
    if (const Leadership::Term term = leadership_.Leading(); term == Leadership::kNoTerm) {
      synced_.reset();
    } else {
      Reconcile(settings, term);
    }
    last_failure_.clear();
  } catch (const Error& error) {
    synced_.reset();
    if (std::exchange(last_failure_, error.what()) != error.what() && !client_.is_stopped()) {
      spdlog::warn("cannot update the placeholders, and will keep trying: {}", error.what());
    }
  }
  ticks_.Post([this] { Tick(); }, last_failure_.empty() ? kScaleUpPeriod : kScaleUpRetry);
}

void ScaleUp::Reconcile(const Settings& settings, Leadership::Term term) {
  const ScaleUpSettings& wishes = settings.scale_up;
  std::vector<Node> types;
  for (const NodeType& type : wishes.node_types) types.push_back(NodeOfType(type, settings));
  ScaleUpPlan plan;
  if (wishes.is_on()) {
    std::vector<NodeInUse> existing;
    Pods waiting = FindWaiting(wishes, existing);
    plan = PlanScaleUp(std::move(waiting), std::move(existing), types, wishes.max_placeholders);
  }
  ReportMisfits(plan);

  // Also when it is off, once: an earlier leader may have left some.
  PlaceholderSpecs wanted = WritePlaceholders(plan.placeholders, wishes.node_types);
  MarkOccupants(plan, wishes.node_types);
  if (wanted == synced_ && (wanted.empty() || Clock::now() < synced_at_ + kPlaceholderResync))
    return;
  if (!wanted.empty()) leadership_.Confirm(term);
  SyncPlaceholders(client_, settings_name_, wanted);
  synced_ = std::move(wanted);
  synced_at_ = Clock::now();
}

ScaleUp::Pods ScaleUp::FindWaiting(const ScaleUpSettings& settings,
                                   std::vector<NodeInUse>& existing) {
  const Time now = Clock::now();
  const StringMap<Time> before = std::exchange(waiting_since_, {});
  Pods waiting;
  Milli least_share = kWholeGpu;
  const auto planner = planner_.Lock();
  for (PodObject& object : planner->PendingGpuPods()) {
    std::shared_ptr<const Pod>& pod = object.pod;
    // With a booking it is being bound, or is preempting.
    if (!pod->gpu.is_pinned() || object.refusal.empty() || pod->belongs_to_node ||
        pod->priority < settings.min_priority ||
        planner->ledger().FindBooking(pod->uid) != nullptr) {
      continue;
    }
    const auto seen = before.find(pod->uid);
    const Time since = waiting_since_[pod->uid] = seen == before.end() ? now : seen->second;
    if (now < since + std::chrono::seconds(settings.wait_s)) continue;
    least_share = std::clamp(pod->gpu.share, 1, least_share);
    waiting.push_back(std::move(pod));
  }
  if (waiting.empty()) return waiting;
  for (const NodeState* state : planner->ledger().Nodes()) {
    if (HasFreeShare(*state, least_share)) existing.push_back({state->node, state->usage});
  }
  return waiting;
}

void ScaleUp::ReportMisfits(const ScaleUpPlan& plan) {
  std::erase_if(reported_, [&](const std::string& uid) { return !waiting_since_.contains(uid); });
  for (const auto& [pod, nearest] : plan.misfits) {
    if (!reported_.insert(pod->uid).second) continue;
    report_(
        SubjectOf(*pod), "NoScaleUp",
        "No node is asked for, since none of the settings' node types could hold this pod: new " +
            Describe(nearest, *pod));
  }
}

void ScaleUp::MarkOccupants(const ScaleUpPlan& plan, const std::vector<NodeType>& types) {
  std::set<int> asked_for;
  for (const Placeholder& placeholder : plan.placeholders) asked_for.insert(placeholder.type);
  if (asked_for.empty()) return;
  std::vector<Pods> by_node;
  planner_.Lock()->ledger().ForEachNode([&](const NodeState& state) {
    if (std::ranges::none_of(asked_for,
                             [&](int type) { return IsOfType(state.node, types[type]); }))
      return;
    Pods& pods = by_node.emplace_back();
    for (const Booking* booking : state.bookings) {
      // Cluster Autoscaler copies a node's DaemonSet pods to the new nodes that it imagines.
      if (booking->is_firm() && booking->pod->gpu.wants_gpu() && !booking->pod->belongs_to_node) {
        pods.push_back(booking->pod);
      }
    }
  });
  const auto is_marked = [](const auto& pod) {
    return pod->labels.Unpack().contains(names::kOccupant);
  };
  int marks = 0;
  for (const Pods& pods : by_node) {
    if (pods.empty() || std::ranges::any_of(pods, is_marked)) continue;
    if (++marks > kMostMarksAtOnce) return;
    try {
      ClusterApi(client_).AddLabel(*pods.front(), names::kOccupant);
    } catch (const kube::ApiError& error) {
      if (error.status() < 400) throw;
      if (error.status() != 404) {
        spdlog::warn("cannot label pod {}: {}", pods.front()->FullName(), error.what());
      }
    }
  }
}

}  // namespace slicepack
