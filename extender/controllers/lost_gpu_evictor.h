#pragma once

#include "extender/sync/loop_context.h"
#include "formats/settings/settings.h"

namespace slicepack {

// Evicts pinned pods whose GPU is gone, or whose driver is about to go, if the settings ask for
// that. It takes only pods that a controller will replace, and keeps to their disruption budgets.
// It works in the background, and only while this replica leads. Thread-safe.
class LostGpuEvictor {
 public:
  LostGpuEvictor(const SchedulerState& state, LoopContext context);

  void UseSettings(const Settings& settings) { *settings_.Lock() = settings.evictions; }

 private:
  struct Case {
    std::shared_ptr<const PodCore> pod;
    std::string why;
    Time due;
    bool was_refused = false;
  };

  void Tick();
  void FindCases(const EvictionSettings& settings);
  void Evict(Case& due, Leadership::Term term);

  const SchedulerState& state_;
  const LoopContext context_;
  Guarded<EvictionSettings> settings_;
  StringMap<Case> cases_;  // By UID. Only Tick uses it.
  PeriodicTask ticks_;
};

}  // namespace slicepack
