#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "extender/kube/client.h"
#include "tests/e2e/support/control_plane.h"
#include "tests/e2e/support/objects.h"

namespace slicepack {

inline constexpr const char* kChart = SLICEPACK_SOURCE_DIR "/deploy/chart";

// The output of a program that has succeeded. Otherwise throws Error with all that it printed.
std::string Checked(const RunResult& result);

// A control plane, and what tests do to it as its admin. Pods are those of the namespace "default".
// What waits for something throws Error if it never comes.
class TestCluster {
 public:
  explicit TestCluster(const Argv& cluster_flags = {});

  ControlPlane& cluster() { return cluster_; }
  kube::Client& api() { return api_; }

  // Runs a command of the slicepack program, as the admin.
  RunResult Command(Argv arguments) const;

  // Of any kind whose plural adds s or es.
  Json Create(const Json& object);
  void CreateAll(const std::vector<Json>& objects);  // In parallel.
  void DeletePod(const std::string& name);
  void DeletePods();

  Json Pod(const std::string& name);
  std::vector<Json> Pods();
  int CountBound(const std::string& prefix = "");
  // The names of the pods that are being deleted.
  std::vector<std::string> Stopping();
  // Until `count` are, and then for as long as `linger` for any more to show.
  std::vector<std::string> AwaitStopping(size_t count, std::chrono::milliseconds linger);
  // Each returns the pod. One that was tried is bound, or has been refused.
  Json AwaitBound(const std::string& name);
  Json AwaitTried(const std::string& name);
  // Until `bound` pods with this prefix are bound, and each of the others has been refused.
  void AwaitSettled(const std::string& prefix, int bound);
  // Until an Event about the object holds `words`; returns its message.
  std::string AwaitEvent(const std::string& name, const std::string& words);

 private:
  ControlPlane cluster_;
  kube::Client api_;
};

}  // namespace slicepack
