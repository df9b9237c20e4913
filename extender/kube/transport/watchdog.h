#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>

#include "extender/kube/deadline.h"

namespace slicepack::kube {

// Interrupts blocking work at its deadline. Socket timeouts cannot: they bound each read,
// not their sum. Thread-safe.
class Watchdog {
  struct Alarm {
    Clock::time_point due;
    std::function<void()> interrupt;
  };

 public:
  // From when `deadline` is spent until the guard is destroyed, `interrupt` is called again and
  // again on the watchdog's thread. It must not block.
  class Guard {
   public:
    Guard(Watchdog& watchdog, const Deadline& deadline, std::function<void()> interrupt);
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    ~Guard();

   private:
    Watchdog& watchdog_;
    std::list<Alarm>::iterator alarm_;
    std::optional<std::stop_callback<std::function<void()>>> on_stop_;
  };

 private:
  void Schedule(Alarm& alarm, Clock::time_point due);
  void Run(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<Alarm> alarms_;
  Clock::time_point wake_at_;
  std::jthread thread_{[this](const std::stop_token& stop) { Run(stop); }};
};

}  // namespace slicepack::kube
