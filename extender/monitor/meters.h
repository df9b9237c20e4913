#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>

namespace slicepack {

// The metrics that count what this process has done. Thread-safe.
class Meters {
 public:
  enum class Verb { kFilter, kPrioritize, kPreempt, kBind };
  enum class Binding {
    kBound,
    kConflict,  // The room was taken, or the pod had changed. kube-scheduler tries again.
    kFailed,
  };

  Meters();
  ~Meters();

  void NoteCall(Verb verb, std::chrono::duration<double> took);
  void NoteError(Verb verb);
  void NoteBinding(Binding result);
  void NoteEviction();
  // The API server has answered a list or a watch of `resource`, or the first is being sent.
  void NoteHeard(const std::string& resource);

  // Returns the seconds since the last NoteHeard of each resource.
  std::map<std::string, double> WatchAges() const;

  // The counters, in Prometheus' text format.
  std::string Render() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace slicepack
