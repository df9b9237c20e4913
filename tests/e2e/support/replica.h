#pragma once

#include <memory>
#include <string>

#include "tests/e2e/support/stack.h"

namespace slicepack {

inline constexpr const char* kLeases = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
// For Replica::StartScheduler: a Lease of 3 s.
inline constexpr const char* kQuickElection =
    "  leaseDuration: 3s\n  renewDeadline: 2500ms\n  retryPeriod: 300ms";

// One of the chart's pods: a slicepack that follows the Lease from behind a FaultProxy of its own
// and, if asked for, the kube-scheduler beside it. `name` is their host name.
class Replica : public Endpoint {
 public:
  // Returns once slicepack is ready.
  Replica(Stack& stack, std::string name);
  ~Replica();

  const std::string& name() const { return name_; }
  FaultProxy& proxy() { return *proxy_; }
  const Process& slicepack() const { return *slicepack_; }

  // `election` is lines of YAML for leaderElection. Unless empty, they replace the chart's timing.
  void StartScheduler(const std::string& election);
  // Starts whichever has ended, as a kubelet would. kube-scheduler ends when it loses the Lease.
  // Throws Error if slicepack has ended by itself.
  void Revive();
  void Signal(int signal) const;  // To both.
  void Kill() const;
  // Whether the Lease names this replica.
  bool Leads() const;
  // Whether its kube-scheduler waits for the Lease. One that has lost it must be restarted first.
  bool IsCandidate() const;

 private:
  void LaunchSlicepack();
  std::string SchedulerLog() const;

  Stack& stack_;
  const std::string name_;
  const std::unique_ptr<FaultProxy> proxy_;
  std::string scheduler_config_;
  size_t earlier_log_size_ = 0;  // Written by schedulers that have ended.
  const Process* slicepack_ = nullptr;
  const Process* scheduler_ = nullptr;
};

}  // namespace slicepack
