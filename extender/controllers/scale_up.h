#pragma once

#include <optional>

#include "extender/controllers/placeholder_pods.h"
#include "extender/sync/loop_context.h"
#include "formats/settings/settings.h"

namespace slicepack {

// Keeps just enough placeholder pods for an autoscaler to add the nodes that pinned pods wait for.
// It works in the background, and only while this replica leads. Thread-safe.
class ScaleUp {
 public:
  // Placeholders go in the namespace of the ConfigMap `settings_name`.
  ScaleUp(const SchedulerState& state, LoopContext context, kube::Client& client,
          ObjectName settings_name);

  void UseSettings(const Settings& settings) { *settings_.Lock() = settings; }

 private:
  using Pods = std::vector<std::shared_ptr<const Pod>>;

  void Tick();
  void Reconcile(const Settings& settings, Leadership::Term term);
  // The pinned pods that have waited for long enough.
  Pods FindWaiting(const ScaleUpSettings& settings);
  // The nodes that may have room for any of them.
  std::vector<NodeInUse> FindRoom(const Pods& waiting);
  void ReportLeftOut(const ScaleUpPlan& plan, int most);
  // Labels one GPU pod on each node that an autoscaler might otherwise think free.
  void MarkOccupants(const ScaleUpPlan& plan, const std::vector<NodeType>& types);

  const SchedulerState& state_;
  const LoopContext context_;
  kube::Client& client_;
  const ObjectName settings_name_;
  Guarded<Settings> settings_;

  // Only Tick uses these.
  StringMap<Time> waiting_since_;  // By UID.
  bool has_looked_ = false;        // For waiting pods, since it took the lead.
  StringSet reported_;
  PlaceholderWriter writer_;
  std::optional<PlaceholderSpecs> synced_;  // What the cluster holds, if that is known.
  Time synced_at_;
  PeriodicTask ticks_;
};

}  // namespace slicepack
