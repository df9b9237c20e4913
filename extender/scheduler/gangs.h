#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "extender/scheduler/cluster_cache.h"
#include "extender/scheduler/live_site.h"
#include "extender/scheduler/reservations.h"
#include "policies/reservation/gang_report.h"

namespace slicepack {

// The pending members of one gang, as they were at one moment.
struct PendingGang {
  std::string id;
  std::vector<std::string> uids;  // The oldest first.
};

// Assembles gangs. It reserves room for all of a gang's members or for none, so that one which
// cannot start keeps nothing from others:
//
//   incomplete -> complete -+-> kPreemption -+-> kGang -> kRelease -> started
//                           +-> kLongWait ---+
//                           +----------------+
//
// Filter refuses the members until kRelease. Only one gang at a time is in that state, so only one
// is ever partly bound. Times are in seconds since 1970. Not thread-safe.
class Gangs {
 public:
  // What one step is done with.
  struct Step {
    Site& site;
    uint64_t changes = 0;  // It grows with everything that could give a gang room.
    bool evicts = true;
    int64_t now_s = 0;
  };
  // Asks whether a pod of this gang and one of these controllers has succeeded.
  struct Question {
    std::string id;
    std::string ns;
    StringSet controllers;
  };

  Gangs(const ClusterCache& cache, Reservations& reservations, Offers& offers)
      : cache_(cache), reservations_(reservations), offers_(offers) {}

  // Whether the pod must wait for the rest of its gang.
  bool HoldsBack(const Pod& pod) const;
  // Filter has refused it for that, so it must be woken if it is to start alone.
  void NoteHeldBack(const Pod& pod) { states_[pod.GangId()].held_back.insert(pod.uid); }

  // Groups `pods`, in the order of their turns: gangs that are partly bound, then by priority and
  // age.
  std::vector<PendingGang> InTurn(std::vector<const PodObject*> pods) const;
  // Forgets all other gangs. `singles` are the pending pods that are in none.
  void BeginPass(const std::vector<PendingGang>& gangs,
                 std::vector<std::shared_ptr<const Pod>> singles);
  // Absent if none of its pods is pending any more.
  std::optional<GangRoll> Roll(const PendingGang& gang, int64_t now_s) const;
  // Takes the gang as far as it can go now.
  void Assemble(const PendingGang& gang, const Step& step);
  // An earlier process may have left it partly bound. Its rest then goes before any other gang.
  void Recover(const PendingGang& gang, const Step& step);

  // Leaves the gang alone for some seconds, after a failure that would only come again.
  void Pause(const std::string& id, int64_t now_s);
  void NoteSucceeded(const std::string& id);
  void Clear();
  std::vector<Question> TakeQuestions() { return std::exchange(questions_, {}); }
  // The pods that may now be bound, and must be woken.
  std::vector<std::shared_ptr<const Pod>> TakeReleased() { return std::exchange(released_, {}); }

 private:
  struct State {
    StringSet held_back;
    bool starts_alone = false;
    bool has_succeeded = false;
    // Of the last search that found no room: the Step's changes, and the pods.
    std::optional<uint64_t> searched_at;
    Applicant searched_for;
    int64_t not_before_s = 0;
    int64_t room_since_s = 0;
    bool is_confirming = false;         // kube-scheduler is to offer its nodes once more.
    std::vector<std::string> released;  // UIDs.
    int64_t release_ends_s = 0;
    size_t pods = 0;        // How many were pending when that last changed.
    int64_t settled_s = 0;  // When no more are to be expected at once.
    bool has_asked = false;
    std::string told;
    int64_t tell_after_s = 0;
  };

  // After a release that has ended with pods still pending.
  void NoteUnbound(State& state, int64_t now_s);
  void Resume(const PendingGang& gang, const GangRoll& roll, State& state, const Step& step);
  // Returns whether all of the pods have room now.
  bool FindRoom(const Applicant& applicant, State& state, const Step& step);
  bool IsOthersTurn(const std::string& id, int64_t now_s);
  // Whether a pod of higher priority could take some of the gang's room.
  bool IsOutranked(const Applicant& applicant, Site& site) const;
  void Confirm(const Applicant& applicant, State& state, int64_t now_s);
  void Preempt(const Applicant& applicant, const Step& step);
  void Release(const Applicant& applicant, State& state, int64_t now_s);
  void Ask(const PendingGang& gang);
  void Tell(const GangRoll& roll, State& state, const Step& step);

  const ClusterCache& cache_;
  Reservations& reservations_;
  Offers& offers_;
  StringMap<State> states_;  // By id.
  // The gangs that have found no room in this pass, with the Step's changes at the time.
  std::vector<std::pair<Applicant, uint64_t>> failed_;
  std::vector<std::shared_ptr<const Pod>> rivals_;  // The single pods of the highest priorities.
  int tellings_ = 0;                                // In this pass.
  // Until when at most each gang that is being confirmed or bound holds up the others.
  StringMap<int64_t> turns_;
  std::vector<Question> questions_;
  std::vector<std::shared_ptr<const Pod>> released_;
};

}  // namespace slicepack
