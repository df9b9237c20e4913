#include "extender/util/work_queue.h"

#include <spdlog/spdlog.h>

#include <utility>

namespace slicepack {

WorkQueue::WorkQueue(int threads, const TimeSource& time) : time_(time) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { Work(); });
}

WorkQueue::~WorkQueue() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void WorkQueue::Post(std::function<void()> task, Clock::duration delay) {
  const std::lock_guard lock(mutex_);
  tasks_.emplace(time_.Now() + delay, std::move(task));
  changed_.notify_all();
}

void WorkQueue::PostUntilDone(const RetryPolicy& policy, std::function<bool()> attempt,
                              int failures) {
  if (failures >= policy.most_tries) return;
  const auto run = [this, policy, attempt = std::move(attempt), failures] {
    if (!attempt()) PostUntilDone(policy, attempt, failures + 1);
  };
  Post(run, failures == 0 ? Clock::duration() : policy.PauseAfter(failures));
}

size_t WorkQueue::size() const {
  const std::lock_guard lock(mutex_);
  return tasks_.size();
}

void WorkQueue::Work() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (tasks_.empty()) {
      changed_.wait(lock);
    } else if (const Time due = tasks_.begin()->first; due > time_.Now()) {
      changed_.wait_until(lock, time_.WakeTime(due));
    } else {
      const auto task = tasks_.extract(tasks_.begin());
      lock.unlock();
      try {
        task.mapped()();
      } catch (const std::exception& error) {
        spdlog::error("{}", error.what());
      }
      lock.lock();
    }
  }
}

}  // namespace slicepack
