#pragma once

#include <mutex>
#include <utility>

namespace slicepack {

// A reference to a value, which holds the value's lock for as long as it lives.
template <typename T>
class Locked {
 public:
  Locked(std::mutex& mutex, T& value) : lock_(mutex), value_(value) {}
  T* operator->() const { return &value_; }
  T& operator*() const { return value_; }

 private:
  std::lock_guard<std::mutex> lock_;
  T& value_;
};

// A value that can be reached only under its lock. `guarded.Lock()->Call()` holds it for one
// statement.
template <typename T>
class Guarded {
 public:
  template <typename... Args>
  explicit Guarded(Args&&... args) : value_(std::forward<Args>(args)...) {}

  Locked<T> Lock() { return {mutex_, value_}; }

 private:
  std::mutex mutex_;
  T value_;
};

}  // namespace slicepack
