#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "extender/scheduler/wait_list.h"
#include "formats/kubernetes/pod_object.h"
#include "formats/kubernetes/stored_nomination.h"
#include "policies/preemption/victims.h"
#include "policies/scoring/scorer.h"

namespace slicepack {

// What must be written to the API server about a nomination.
struct PreemptionTask {
  enum class Kind {
    kEvict,     // Store the nomination, evict its victims, and say so.
    kAnnounce,  // kube-scheduler deletes the victims. Store the nomination, and say so.
    kWithdraw,  // Remove the stored nomination.
  };

  Kind kind = Kind::kEvict;
  std::shared_ptr<const Pod> pod;
  StoredNomination nomination;
  std::vector<std::shared_ptr<const PodCore>> victims;
};

// A node of a /preempt call, and the UIDs of its victims.
using VictimList = std::pair<std::string, std::vector<std::string>>;

// The Scheduler's nominations. A pending pod has at most one: a node, room reserved there, the pods
// that must leave first, and a deadline. While it lives, the pod causes no other eviction by either
// route:
//
//   slicepack's     Attempt ------------------------------------------> nomination
//   the scheduler's Review -> proposals -> it nominates, or deletes --> nomination
//
// A nomination ends when its pod is bound or gone, at its deadline, when an eviction is refused, or
// when a pod of higher priority has taken the room. Times are in seconds since 1970. Not
// thread-safe.
class Preemptions {
 public:
  // How long a pod whose eviction was refused is left alone.
  static constexpr int64_t kSpareS = 60;

  Preemptions(Ledger& ledger, const DisruptionBudgets& budgets, WaitList& waiting)
      : ledger_(ledger), budgets_(budgets), waiting_(waiting) {}

  // The nominated node, or null.
  const std::string* NodeOf(std::string_view uid) const;

  enum class Result { kNominated, kHopeless, kLater };
  // For a pod that fits none of `nodes`. kLater means that time alone may change the answer.
  Result Attempt(const std::shared_ptr<const Pod>& pod, std::span<const NodeState* const> nodes,
                 const Scorer& scorer, int64_t now_s);
  // The answer to /preempt for a GPU pod.
  std::vector<VictimList> Review(const std::shared_ptr<const Pod>& pod,
                                 const std::vector<VictimList>& offered, const Scorer& scorer,
                                 int64_t now_s);

  // Call before the ledger hears that this bound pod is being deleted, or is gone.
  void NoteLeaving(std::string_view uid);
  // Reserves room for a pending pod that has a nominated node, or a nomination from an earlier
  // process.
  void Adopt(const PodObject& object, const Scorer& scorer, int64_t now_s);

  // Drops the pod's nomination if its room is lost.
  void Recheck(std::string_view uid);
  // Books the reservation again, after a bind that replaced it has failed.
  void Reinstate(std::string_view uid);
  // The evictions did not go through. `victim`, unless empty, is the one that was refused.
  void Fail(std::string_view uid, const std::string& victim, int64_t now_s);
  // The pod is bound or gone.
  void Forget(std::string_view uid);
  void Expire(int64_t now_s);

  std::vector<PreemptionTask> TakeTasks() { return std::exchange(tasks_, {}); }

 private:
  struct Nomination {
    std::shared_ptr<const Pod> pod;
    Booking reservation;
    std::vector<std::shared_ptr<const PodCore>> victims;
    std::vector<std::string> awaited;  // The victims, and the pods that were leaving anyway.
    int64_t deadline_s = 0;
  };
  struct Proposals {
    std::vector<Nomination> by_node;
    int64_t expires_s = 0;
  };

  VictimRules Rules(int64_t now_s) const;
  static Nomination NominationOf(const std::shared_ptr<const Pod>& pod,
                                 const Preemption& preemption, const Scorer& scorer, int64_t now_s);
  // Whether its pod fits there once `going`, and the pods that are being deleted, have left.
  bool HasRoomFor(const Nomination& nomination, const StringSet& going) const;
  void Enter(Nomination nomination);
  void Announce(const Nomination& nomination, PreemptionTask::Kind kind);
  void Confirm(StringMap<Proposals>::iterator proposals, size_t index);
  void Withdraw(std::string_view uid);

  Ledger& ledger_;
  const DisruptionBudgets& budgets_;
  WaitList& waiting_;
  StringMap<Nomination> nominations_;  // By the preemptor's UID, as are the proposals.
  StringMap<Proposals> proposals_;
  StringSet doomed_;  // The victims of all nominations.
  StringSet spared_;
  StringMap<int64_t> spared_until_;
  std::vector<PreemptionTask> tasks_;
};

}  // namespace slicepack
