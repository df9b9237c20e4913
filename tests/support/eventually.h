#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace slicepack {

// Polls `condition` and returns whether it came true. The timeout bounds a failing test and says
// nothing about speed, so it is generous.
//
//   ASSERT_TRUE(Eventually([&] { return IsBound("web"); }));
[[nodiscard]] inline bool Eventually(const std::function<bool()>& condition,
                                     std::chrono::milliseconds timeout = std::chrono::seconds(60)) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
  }
  return true;
}

// Whether `condition` holds at every poll for the whole of `duration`.
[[nodiscard]] inline bool Consistently(const std::function<bool()>& condition,
                                       std::chrono::milliseconds duration) {
  return !Eventually([&] { return !condition(); }, duration);
}

}  // namespace slicepack
