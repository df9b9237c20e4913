#include "extender/controllers/waker.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace slicepack {
namespace {

constexpr size_t kWakesPerTick = 4;
// The last try comes a little before kube-scheduler's own.
constexpr RetryPolicy kWakes{9, std::chrono::seconds(1), WaitList::kSchedulersOwnRetry};

}  // namespace

void Waker::Tick() {
  const size_t most = kWakesPerTick - std::min(kWakesPerTick, wakes_.size());
  auto due = state_.LockScheduler()->Tick(context_.time.Now(), most);
  const auto released = state_.LockScheduler()->TakeReleased();
  due.insert(due.begin(), released.begin(), released.end());
  for (const auto& pod : due) {
    const auto wake = [this, pod] { return Wake(*pod); };
    wakes_.Post([this, wake] {
      if (!wake()) retries_.PostUntilDone(kWakes, wake, /*failures=*/1);
    });
  }
  const StringMap<std::string> faults = state_.LockScheduler()->TakeFaults();
  for (const auto& [pod, fault] : faults) spdlog::error("skipped a step for {}: {}", pod, fault);
}

bool Waker::Wake(const Pod& pod) {
  if (!state_.LockCache()->CanBind(pod.uid) || context_.leadership.IsCurrent(Leadership::kNoTerm))
    return true;
  try {
    const PodObject object = context_.api.BumpAnnotation(pod);
    state_.LockCache()->Refresh(object);
    spdlog::debug("woke {}", pod.FullName());
    return true;
  } catch (const kube::ApiError& error) {
    if (error.status() != 404) spdlog::warn("cannot wake pod {}: {}", pod.FullName(), error.what());
    return !error.may_pass();
  }
}

}  // namespace slicepack
