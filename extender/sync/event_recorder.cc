#include "extender/sync/event_recorder.h"

#include <spdlog/spdlog.h>

#include <utility>

namespace slicepack {

void EventRecorder::Warn(Subject subject, std::string reason, std::string message, Sender sender) {
  constexpr size_t kMostQueued = 100;
  spdlog::warn("{} {}{}: {}", subject.kind, subject.ns.empty() ? "" : subject.ns + "/",
               subject.name, message);
  if (queue_.size() >= kMostQueued) return;
  if (sender == Sender::kLeader && leadership_.Leading() == Leadership::kNoTerm) return;
  queue_.Post([this, subject = std::move(subject), reason = std::move(reason),
               message = std::move(message)] { api_.Warn(subject, reason, message); });
}

}  // namespace slicepack
