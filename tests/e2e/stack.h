#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <string>
#include <vector>

#include "extender/kube/client.h"
#include "tests/e2e/control_plane.h"
#include "tests/e2e/fault_proxy.h"
#include "tests/e2e/objects.h"
#include "tests/support/eventually.h"

namespace slicepack {

// A cluster of the test's own, in which to run the real slicepack and kube-scheduler. Pods are
// those of the namespace "default". What waits for something throws Error if it never comes.
class Stack {
 public:
  struct Reply {
    int status = 0;  // 0 if there was none.
    std::string body;
  };

  Stack();

  ControlPlane& cluster() { return cluster_; }
  kube::Client& api() { return api_; }
  // From its first use on, a slicepack that is started reaches the API server through this.
  FaultProxy& proxy();

  // slicepack has only the rights of deploy/rbac.yaml, unless it goes through the proxy.
  Process& LaunchSlicepack(const Argv& flags = {});
  Process& StartSlicepack(const Argv& flags = {});  // Also waits until it is ready.
  // With what `slicepack scheduler-config` prints, less each line that holds `without`.
  Process& StartScheduler(const std::string& without = "");
  // Both of them, once `nodes` exist.
  void Start(const std::vector<Json>& nodes);

  // Runs a command of the slicepack program, as the admin.
  RunResult Command(Argv arguments) const;

  // Calls slicepack. An empty body makes it a GET.
  Reply Call(const std::string& path, const std::string& body = "") const;
  // The names among `nodes` that filter passes for a pod, and the Error of binding it.
  std::vector<std::string> Filter(const Json& pod, const std::vector<std::string>& nodes) const;
  std::string Bind(const Json& pod, const std::string& node) const;
  // A node's entry in the cluster document, or null.
  Json Ledger(const std::string& node) const;
  int UsedMilli(const std::string& node, int gpu = 0) const;

  // Of a Node, Pod, ConfigMap, Deployment, PriorityClass or PodDisruptionBudget.
  Json Create(const Json& object);
  void CreateAll(const std::vector<Json>& objects);  // In parallel.
  void DeletePod(const std::string& name);

  Json Pod(const std::string& name);
  std::vector<Json> Pods();
  int CountBound(const std::string& prefix = "");
  // Returns the pod.
  Json AwaitBound(const std::string& name);
  // Until `bound` pods with this prefix are bound, and each of the others has been refused.
  void AwaitSettled(const std::string& prefix, int bound);
  // Until an Event about the object holds `words`; returns its message.
  std::string AwaitEvent(const std::string& name, const std::string& words);

 private:
  ControlPlane cluster_;
  kube::Client api_;
  std::optional<FaultProxy> proxy_;
  int port_;
  std::string limited_kubeconfig_;
};

}  // namespace slicepack
