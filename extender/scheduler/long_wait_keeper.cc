#include "extender/scheduler/long_wait_keeper.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/codec/messages.h"

namespace slicepack {
namespace {

std::string_view WhyGivenUp(LongWaits::Ending ending) {
  switch (ending) {
    case LongWaits::Ending::kNotNeeded:
      break;
    case LongWaits::Ending::kLost:
      return "no node has room that could come free for it";
    case LongWaits::Ending::kTimedOut:
      return "it did not come free in time, or the scheduler did not put the pod there";
    case LongWaits::Ending::kTooMuchIdle:
      return "it kept too many of the idle GPUs, and others have waited longer";
  }
  return {};
}

}  // namespace

void LongWaitKeeper::Keep(const Applicant& applicant, std::vector<Booking> bookings,
                          int64_t deadline_s) {
  const Reservation* old = reservations_.Find(applicant.id);
  const bool has_moved = std::ranges::any_of(bookings, [&](const Booking& booking) {
    const std::string* node = reservations_.NodeOf(booking.pod->uid);
    return node == nullptr || *node != booking.node;
  });
  // Each write makes kube-scheduler try the pod again, so the stored deadline may lag.
  const bool is_stale =
      old == nullptr || old->stored_deadline_s - now_s_ < (deadline_s - now_s_) / 2;
  const auto are_same = [](const Booking& a, const Booking& b) {
    return a.pod->uid == b.pod->uid && a.grants == b.grants;
  };
  if (!has_moved && !is_stale && std::ranges::equal(bookings, old->bookings, are_same)) return;

  std::set<std::string> nodes;
  for (const Booking& booking : bookings) nodes.insert(booking.node);
  reservations_.Enter({.cause = ReservationCause::kLongWait,
                       .applicant = applicant,
                       .bookings = std::move(bookings),
                       .deadline_s = deadline_s});
  if (has_moved || is_stale) reservations_.Publish(applicant.id, ReservationTask::Kind::kStore);
  if (!has_moved) return;
  reservations_.Tell(
      applicant, "RoomKept",
      fmt::format("It has waited long, so room is kept for it on {}. No pod is evicted: it starts "
                  "when the pods in that room have ended",
                  SomeOf(std::vector(nodes.begin(), nodes.end()))));
}

void LongWaitKeeper::GiveUp(const Applicant& applicant, LongWaits::Ending ending) {
  const Reservation* reservation = reservations_.Find(applicant.id);
  if (reservation == nullptr || reservation->cause != ReservationCause::kLongWait) return;
  reservations_.Withdraw(applicant.id);
  if (ending == LongWaits::Ending::kNotNeeded) return;
  reservations_.Tell(applicant, "RoomGivenUp",
                     fmt::format("Room is no longer kept for it: {}", WhyGivenUp(ending)));
}

bool LongWaitKeeper::Adopt(const Ledger& ledger, const PodObject& object,
                           const StoredNomination& claim, const std::string& applicant_id) {
  const std::shared_ptr<const Pod>& pod = object.pod;
  const NodeState* state = ledger.FindNode(claim.node);
  if (state == nullptr || claim.pod_uid != pod->uid || claim.deadline_s <= now_s_ ||
      reservations_.OfPod(pod->uid) != nullptr ||
      (pod->gpu.is_pinned() && std::ssize(claim.devices) != pod->gpu.count)) {
    return false;
  }
  Booking booking{.pod = pod, .node = claim.node};
  for (const std::string& device :
       pod->gpu.is_pinned() ? claim.devices : std::vector<std::string>()) {
    if (state->node.FindDevice(device) < 0) return false;
    booking.grants.push_back({device});
  }
  reservations_.Restore({.cause = ReservationCause::kLongWait,
                         .applicant = {applicant_id, {pod}, object.started_s},
                         .bookings = {std::move(booking)},
                         .deadline_s = claim.deadline_s});
  return true;
}

}  // namespace slicepack
