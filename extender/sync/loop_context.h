#pragma once

#include "extender/scheduler/scheduler_state.h"
#include "extender/sync/event_recorder.h"
#include "extender/util/periodic_task.h"

namespace slicepack {

// What a part of the server needs to act on the cluster. A test can replace the first two.
struct LoopContext {
  ClusterApi& api;
  const TimeSource& time;
  Leadership& leadership;
  EventRecorder& events;
};

}  // namespace slicepack
