#include "policies/explain/remedies.h"

#include <algorithm>
#include <functional>
#include <set>

#include "model/availability.h"
#include "policies/explain/refusals.h"
#include "policies/fit/largest_share.h"

namespace slicepack {
namespace {

class RemedyFinder {
 public:
  using Kind = Remedy::Kind;

  RemedyFinder(std::span<const NodeState* const> nodes, const Pod& pod)
      : nodes_(nodes), pod_(pod) {}

  void AskForLess() {
    const GpuRequest& gpu = pod_.gpu;
    Lower(Kind::kShare, gpu.share,
          [](Pod& pod, int64_t milli) { pod.gpu.share = static_cast<Milli>(milli); });
    Lower(Kind::kGpuMemory, gpu.memory_mib, [](Pod& pod, Mib mib) { pod.gpu.memory_mib = mib; });
    Lower(Kind::kCount, gpu.plugin.size() == 1 ? gpu.plugin[0].units : gpu.count,
          [](Pod& pod, int64_t count) {
            (pod.gpu.is_pinned() ? pod.gpu.count : pod.gpu.plugin[0].units) =
                static_cast<int>(count);
            for (PluginRequest& request : pod.gpu.plugin) {
              request.most_per_container = std::min(request.most_per_container, request.units);
            }
          });
    Lower(Kind::kCpu, pod_.resources.cpu_milli,
          [](Pod& pod, int64_t milli) { pod.resources.cpu_milli = milli; });
    Lower(Kind::kHostMemory, pod_.resources.memory_bytes,
          [](Pod& pod, int64_t bytes) { pod.resources.memory_bytes = bytes; });
  }

  void LeaveOutConditions() {
    Try({Kind::kAnyModel}, [](Pod& pod) { pod.gpu.models.clear(); });
    Try({Kind::kNoSeparate}, [](Pod& pod) { pod.gpu.separate.clear(); });
    Try({Kind::kNoSelector}, [](Pod& pod) { pod.node_selector = {}; });
  }

  // For nodes on which only the kubelet may choose the device.
  void AskThePlugin() {
    if (!pod_.gpu.is_pinned()) return;
    std::set<std::string> resources;
    for (const NodeState* state : nodes_) {
      const Node& node = state->node;
      if (node.pinning == Pinning::kAllowed && pod_.gpu.mig.empty()) continue;
      for (const Pool& pool : node.pools) {
        if (!pool.devices.empty() && pod_.gpu.AcceptsProfileOf(node.devices[pool.devices[0]]))
          resources.insert(pool.resource);
      }
    }
    const int units = pod_.gpu.count;
    for (const std::string& resource : resources) {
      Try({.kind = Kind::kResource, .amount = units, .names = {resource}}, [&](Pod& pod) {
        pod.gpu.count = 0;
        pod.gpu.mig.clear();
        pod.gpu.plugin = {{resource, units, units}};
      });
    }
  }

  void OpenNodes() {
    constexpr size_t kMostTaints = 10;
    std::set<std::string> taints;
    for (const NodeState* state : nodes_) {
      const Fit fit = CheckFit(*state, pod_);
      if (fit.reason == Reason::kTaint && !IsTroubleTaint(*fit.taint) &&
          taints.size() < kMostTaints) {
        taints.insert(fit.taint->key);
      }
    }
    for (const std::string& key : taints) {
      Try({.kind = Kind::kTolerate, .names = {key}}, [&](Pod& pod) { Tolerate(key, pod); });
    }
    Try({Kind::kUncordon}, [](Pod& pod) { Tolerate("node.kubernetes.io/unschedulable", pod); });
  }

  void MakeRoom(const VictimRules& rules) {
    Pod urgent = pod_;
    urgent.priority = std::max(pod_.priority, kSystemPriority - 1);
    if (const auto found = FindVictimsAnywhere(nodes_, urgent, rules);
        found && !found->victims.empty()) {
      Remedy remedy{Kind::kDepartures, &found->node->node, found->victims[0]->pod->priority};
      for (const Booking* victim : found->victims) remedy.names.push_back(victim->pod->FullName());
      remedies_.push_back(std::move(remedy));
    }
  }

  // The one with fewest GPUs, as the cheapest guess.
  void AddNode() {
    const Node* least = nullptr;
    for (const NodeState* state : nodes_) {
      const Node& node = state->node;
      if (least != nullptr && least->gpus.size() <= node.gpus.size()) continue;
      Usage fresh(node);
      for (const Booking* booking : state->bookings) {
        if (booking->pod->belongs_to_node) fresh.Add(node, *booking);
      }
      if (CheckFit(node, fresh, pod_).fits()) least = &node;
    }
    if (least != nullptr) remedies_.push_back({Kind::kAnotherNode, least});
  }

  std::vector<Remedy> Take() { return std::move(remedies_); }

 private:
  static void Tolerate(const std::string& key, Pod& pod) {
    pod.tolerations.push_back({key, Toleration::Operator::kExists});
  }

  const Node* FirstFit(const Pod& pod) const {
    const auto found = std::ranges::find_if(
        nodes_, [&](const NodeState* state) { return CheckFit(*state, pod).fits(); });
    return found == nodes_.end() ? nullptr : &(*found)->node;
  }

  void Try(Remedy remedy, const std::function<void(Pod&)>& change) {
    Pod changed = pod_;
    change(changed);
    remedy.node = FirstFit(changed);
    if (remedy.node != nullptr) remedies_.push_back(std::move(remedy));
  }

  void Lower(Kind kind, int64_t asked, const std::function<void(Pod&, int64_t)>& set) {
    Pod smaller = pod_;
    const int64_t most = LargestThatFits(asked - 1, [&](int64_t amount) {
      set(smaller, amount);
      return FirstFit(smaller) != nullptr;
    });
    if (most > 0) Try({.kind = kind, .amount = most}, [&](Pod& pod) { set(pod, most); });
  }

  std::span<const NodeState* const> nodes_;
  const Pod& pod_;
  std::vector<Remedy> remedies_;
};

}  // namespace

std::optional<Preemption> FindVictimsAnywhere(std::span<const NodeState* const> nodes,
                                              const Pod& pod, const VictimRules& rules) {
  std::vector<const NodeState*> resolvable;
  std::ranges::copy_if(nodes, std::back_inserter(resolvable), [&](const NodeState* state) {
    return CheckFit(*state, pod).is_resolvable();
  });
  return FindVictims(resolvable, pod, rules);
}

std::vector<Remedy> FindRemedies(std::span<const NodeState* const> nodes, const Pod& pod,
                                 const VictimRules& rules) {
  RemedyFinder finder(nodes, pod);
  finder.AskForLess();
  finder.LeaveOutConditions();
  finder.AskThePlugin();
  finder.OpenNodes();
  finder.MakeRoom(rules);
  finder.AddNode();
  return finder.Take();
}

}  // namespace slicepack
