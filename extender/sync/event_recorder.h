#pragma once

#include <string>

#include "extender/sync/leadership.h"
#include "extender/util/work_queue.h"

namespace slicepack {

// Tells people of warnings, in the log and as Events. Events are sent in the background, as a rule
// by the leader only, and are dropped while too many are queued. Thread-safe.
class EventRecorder {
 public:
  EventRecorder(ClusterApi& api, Leadership& leadership) : api_(api), leadership_(leadership) {}

  // kAny is for a trouble that can keep every replica from leading.
  enum class Sender { kLeader, kAny };
  void Warn(Subject subject, std::string reason, std::string message,
            Sender sender = Sender::kLeader);

 private:
  ClusterApi& api_;
  Leadership& leadership_;
  WorkQueue queue_{1};
};

}  // namespace slicepack
