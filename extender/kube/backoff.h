#pragma once

#include <algorithm>
#include <chrono>
#include <random>

namespace slicepack::kube {

// Delays that double from `first` up to `cap`. Each is drawn from the upper half of its step.
class Backoff {
 public:
  Backoff(std::chrono::milliseconds first, std::chrono::milliseconds cap)
      : first_(std::min(first, cap)), cap_(cap), step_(first_) {}

  std::chrono::milliseconds Next(std::mt19937& random) {
    std::uniform_int_distribution<int64_t> delay((step_.count() + 1) / 2, step_.count());
    step_ = std::min(2 * step_, cap_);
    return std::chrono::milliseconds(delay(random));
  }
  void Reset() { step_ = first_; }

 private:
  std::chrono::milliseconds first_;
  std::chrono::milliseconds cap_;
  std::chrono::milliseconds step_;
};

}  // namespace slicepack::kube
