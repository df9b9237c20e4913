#pragma once

#include <functional>
#include <string>

#include "extender/util/work_queue.h"

namespace slicepack {

// Runs one piece of work again and again, on a thread of its own, whatever it throws. A failure is
// logged once for as long as it stays the same. Destruction waits for a run in progress, so make
// it the last member of what the work uses.
class PeriodicTask {
 public:
  struct Options {
    std::string job;          // For the log: "update the placeholders".
    Clock::duration pause;    // After each run.
    Clock::duration backoff;  // After a failure, if that is longer.
  };

  PeriodicTask(const TimeSource& time, Options options, std::function<void()> work)
      : options_(std::move(options)), work_(std::move(work)), queue_(1, time) {}

  // Call once. The first run comes after one pause.
  void Start() {
    queue_.Post([this] { Run(); }, options_.pause);
  }

 private:
  void Run();

  const Options options_;
  const std::function<void()> work_;
  std::string last_failure_;
  WorkQueue queue_;
};

}  // namespace slicepack
