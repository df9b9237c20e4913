#include "extender/sync/takeover.h"

#include <spdlog/spdlog.h>

#include <atomic>

namespace slicepack {

void Takeover::Begin(Leadership::Term term) {
  state_.LockScheduler()->StandDown();
  if (term == Leadership::kNoTerm) return spdlog::info("on standby");
  constexpr auto kPause = std::chrono::milliseconds(500);
  queue_.PostUntilDone({RetryPolicy::kUntilDone, kPause, kPause},
                       [this, term] { return Run(term); });
}

bool Takeover::Run(Leadership::Term term) {
  if (!context_.leadership.IsCurrent(term)) return true;
  std::vector<std::shared_ptr<const Pod>> pods;
  // A sole writer has only just listed the pods.
  if (!context_.leadership.has_lease()) {
    const std::vector<PodObject> pending = state_.LockScheduler()->ServedPendingPods();
    for (const PodObject& object : pending) pods.push_back(object.pod);
    Fence(term, pods, 0);
    return true;
  }
  try {
    const int64_t revision = context_.api.ListPendingPods([&](const PodObject& object) {
      const auto scheduler = state_.LockScheduler();
      if (!object.is_pending() || !scheduler->cache().IsOurs(*object.pod) ||
          !scheduler->Serves(object))
        return;
      scheduler->cache().Introduce(object, context_.time.Now());
      pods.push_back(object.pod);
    });
    Fence(term, pods, revision);
    return true;
  } catch (const Error& error) {
    spdlog::warn("cannot list the pending pods: {}", error.what());
    return false;
  }
}

void Takeover::Fence(Leadership::Term term, const std::vector<std::shared_ptr<const Pod>>& pods,
                     int64_t revision) {
  const auto left = std::make_shared<std::atomic<size_t>>(pods.size() + 1);
  // It may run after this object has gone.
  const auto done = [&state = state_, &leadership = context_.leadership, term, revision, left,
                     fenced = pods.size()] {
    if (--*left > 0) return;
    const auto scheduler = state.LockScheduler();
    if (!leadership.Establish(term)) return;
    scheduler->TakeCharge(revision);
    spdlog::info("ready; fenced {} pending GPU pods", fenced);
  };
  for (const auto& pod : pods) binder_.Fence(pod, done, term);
  done();
}

}  // namespace slicepack
