#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "extender/kube/client.h"
#include "tests/e2e/control_plane.h"
#include "tests/e2e/endpoint.h"
#include "tests/e2e/fault_proxy.h"
#include "tests/e2e/objects.h"
#include "tests/support/eventually.h"

namespace slicepack {

inline constexpr const char* kChart = SLICEPACK_SOURCE_DIR "/deploy/chart";

struct StackOptions {
  // The chart's webhook rules apply, so GPU pods are refused while no slicepack runs. Leave it off
  // to create pods with a node, a placement or a bad request.
  bool webhook = false;
  // slicepack gets the chart's --lease flags, and so decides only once the scheduler leads.
  bool lease = false;
  Argv values;  // For Helm's --set, such as "mode=default-scheduler".
};

// A cluster of the test's own with the chart installed. Nothing runs its pods: the test starts the
// real slicepack and kube-scheduler, under the chart's account. Pods are those of the namespace
// "default". What waits for something throws Error if it never comes.
class Stack : public Endpoint {
 public:
  explicit Stack(StackOptions options = {});

  ControlPlane& cluster() { return cluster_; }
  kube::Client& api() { return api_; }
  // From its first use on, a slicepack that is started reaches the API server through this.
  FaultProxy& proxy();
  // Another, with the same rights: those of the chart's account.
  std::unique_ptr<FaultProxy> NewProxy();

  // Runs `helm VERB` on the release, with the stack's values and then these.
  void Helm(const std::string& verb, const Argv& values = {});
  // A kubeconfig for a service account of slicepack-system. `token_spec` is a TokenRequest's.
  std::string KubeconfigOf(const std::string& account, const Json& token_spec = Json::object());
  // The pod template of the chart's Deployment, or DaemonSet.
  Json ChartPod();

  Process& LaunchSlicepack(const Argv& flags = {});
  Process& StartSlicepack(const Argv& flags = {});  // Also waits until it is ready.
  // With the configuration that the chart gives it, less each line that holds `without`.
  Process& StartScheduler(const std::string& without = "");
  // That configuration, for a slicepack on `verbs_port`.
  std::string SchedulerConfigFor(int verbs_port);
  // Both of them, once `nodes` exist.
  void Start(const std::vector<Json>& nodes);

  // Runs a command of the slicepack program, as the admin.
  RunResult Command(Argv arguments) const;

  // Of any kind whose plural adds s or es.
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
  bool IsDefaultScheduler() const;
  Argv ChartFlags();

  const StackOptions options_;
  ControlPlane cluster_;
  kube::Client api_;
  std::unique_ptr<FaultProxy> proxy_;
  int webhook_port_;
  std::string limited_kubeconfig_;
};

}  // namespace slicepack
