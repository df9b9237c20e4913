#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "extender/util/retry.h"

namespace slicepack {

// Runs tasks on a few threads, earliest due first. Thread-safe. An exception from a task is logged.
// Destruction waits for the running tasks and drops the rest.
class WorkQueue {
 public:
  explicit WorkQueue(int threads, const TimeSource& time = kRealTime);
  ~WorkQueue();

  void Post(std::function<void()> task, Clock::duration delay = {});
  // Runs `attempt` until it returns true or has no try left. `failures` tries were made elsewhere.
  void PostUntilDone(const RetryPolicy& policy, std::function<bool()> attempt, int failures = 0);
  size_t size() const;

 private:
  void Work();

  const TimeSource& time_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<Time, std::function<void()>> tasks_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace slicepack
