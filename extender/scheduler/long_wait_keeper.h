#pragma once

#include "extender/scheduler/reservations.h"
#include "formats/kubernetes/pod_object.h"
#include "policies/reservation/long_waits.h"

namespace slicepack {

// Carries out what LongWaits decides at one moment: it books the room, has it stored on the pods,
// and tells their owners.
class LongWaitKeeper : public LongWaits::Keeper {
 public:
  LongWaitKeeper(Reservations& reservations, int64_t now_s)
      : reservations_(reservations), now_s_(now_s) {}

  void Keep(const Applicant& applicant, std::vector<Booking> bookings, int64_t deadline_s) override;
  void GiveUp(const Applicant& applicant, LongWaits::Ending ending) override;

  // Books the room of a claim that an earlier process stored for a long wait. Returns whether it
  // did.
  bool Adopt(const Ledger& ledger, const PodObject& object, const StoredNomination& claim,
             const std::string& applicant_id);

 private:
  Reservations& reservations_;
  int64_t now_s_;
};

}  // namespace slicepack
