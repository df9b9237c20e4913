#pragma once

#include <condition_variable>
#include <mutex>
#include <string>

#include "extender/util/clock.h"
#include "model/util/error.h"

namespace slicepack {

// Whether the server may decide yet, and what it waits for. Once ready, it stays so. Thread-safe.
class Readiness {
 public:
  void SetWaitingFor(const std::string& what) {
    const std::lock_guard lock(mutex_);
    waiting_for_ = what;
  }
  void SetReady() {
    const std::lock_guard lock(mutex_);
    ready_ = true;
    changed_.notify_all();
  }
  bool IsReady() {
    const std::lock_guard lock(mutex_);
    return ready_;
  }

  // Throws an Error that says what is missing, if it is still missing after `patience`.
  void Require(Clock::duration patience = {}) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, patience, [&] { return ready_; })) {
      throw Error("slicepack is not ready: it waits for " + waiting_for_);
    }
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool ready_ = false;
  std::string waiting_for_ = "the API server";
};

}  // namespace slicepack
