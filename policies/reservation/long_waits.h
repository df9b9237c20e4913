#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/reserve_rules.h"
#include "model/util/string_map.h"
#include "policies/reservation/room_search.h"

namespace slicepack {

// Keeps large pods and gangs from starving. Those that have waited long get, by priority and age,
// the room that is nearest to free, and the pods in it are left to end by themselves.
//
// Room that comes no nearer to free for ReserveRules::patience_s is given up. No one then waits for
// the pods that stayed in it, for as long again. Unless ReserveRules::for_s is set, room that has
// come nearer is also kept for twice as long again as that took. Times are in seconds of any one
// clock.
class LongWaits {
 public:
  enum class Ending {
    kNotNeeded,    // The pods are bound or gone, or have room for another cause.
    kLost,         // No room could be kept any more.
    kTimedOut,     // It came no nearer to free, or was free and was not taken.
    kTooMuchIdle,  // See ReserveRules::idle_share.
  };

  // Changes the ledger.
  class Keeper {
   public:
    virtual ~Keeper() = default;
    // It is called at each review, most often with the reservations that the pods have already.
    virtual void Keep(const Applicant& applicant, std::vector<Booking> reservations,
                      int64_t deadline_s) = 0;
    // Releases those of the pods' bookings whose cause is a long wait.
    virtual void GiveUp(const Applicant& applicant, Ending ending) = 0;
  };

  // These bound the work of one review.
  static constexpr size_t kMostKept = 64;
  static constexpr int kMostSearches = 4;

  void SetRules(const ReserveRules& rules) { rules_ = rules; }
  bool HasWaitedLong(int64_t since_s, int64_t now_s) const {
    return rules_.after_s > 0 && now_s - since_s >= rules_.after_s;
  }

  // `waiting` are all who are pending, and have no reservation for another cause.
  void Review(Site& site, Keeper& keeper, std::vector<Applicant> waiting, int64_t now_s);
  // For a reservation that an earlier process made, and that is in the ledger.
  void Adopt(const std::string& id, std::shared_ptr<const Pod> pod, int64_t deadline_s);
  // Forgets all but the rules, and releases nothing.
  void Clear();

  // The first time after `now_s` at which a review of the same applicants in the same cluster may
  // decide otherwise than the last one did.
  std::optional<int64_t> NextChange(int64_t now_s) const;

 private:
  struct Kept {
    Applicant applicant;
    int64_t deadline_s = 0;
    int64_t began_s = 0;
    int64_t searched_s = 0;  // When all nodes were last looked at.
    std::optional<std::pair<int64_t, int>> nearest;
    bool is_free = false;
  };
  struct Pause {
    int64_t until_s = 0;
    int64_t length_s = 0;
    bool was_crowded = false;  // It ends as soon as some room is no longer kept.
  };
  struct Round;

  // Each returns the room that the applicant is to have, if any.
  std::optional<RoomPlan> Renew(Round& round, const Applicant& applicant);
  std::optional<RoomPlan> Begin(Round& round, const Applicant& applicant);
  bool IsWithinIdleShare(Round& round, const RoomPlan& plan) const;
  void End(Round& round, const std::string& id, Ending ending);
  void Postpone(const std::string& id, int64_t now_s, int64_t least_s);

  ReserveRules rules_;
  StringMap<Kept> kept_;  // By the applicant's id, as are the pauses.
  StringMap<Pause> pauses_;
  StringMap<int64_t> stayers_;  // By UID, until when no one waits for the pod.
  bool was_cut_short_ = false;
};

}  // namespace slicepack
