#include <algorithm>
#include <cmath>
#include <utility>

#include "simulations/engine/simulation.h"

namespace slicepack {
namespace {

// The server reviews the long waits all the time. These bound how often a simulation does.
constexpr int64_t kReviewsPerWait = 30;  // In ReserveRules::after_s.
constexpr double kApplicantsPerGap = 20;
// Where nothing has happened for long, deadlines are late by up to this part of that time.
constexpr double kQuietGapPart = 0.125;

}  // namespace

void Simulation::NoteWaiting(double since) {
  if (reserve_.after_s == 0) return;
  review_due_ = std::min(review_due_, std::floor(since) + static_cast<double>(reserve_.after_s));
}

void Simulation::NoteChangeForReview() {
  changed_at_ = now_;
  if (has_applicants_) review_due_ = std::min(review_due_, now_);
}

double Simulation::NextReview() const { return std::max({review_due_, review_allowed_, now_}); }

double Simulation::SettledAt() const {
  return std::max(changed_at_, deadline_at_change_) +
         static_cast<double>(reserve_.after_s + reserve_.patience_s());
}

// Of those that are alike, a review can serve only the first few, so it is shown no more.
std::vector<Applicant> Simulation::ListApplicants() {
  std::vector<Applicant> applicants;
  size_t holders_left = holders_.size();
  // Returns whether to look at the next of the queue.
  const auto consider = [&](const std::string& id, double at, int& others, const auto& make) {
    if (!long_waits_.HasWaitedLong(WholeSeconds(at), WholeSeconds(now_))) {
      NoteWaiting(at);
      return false;
    }
    const bool is_holder = holders_.contains(id);
    holders_left -= is_holder ? 1 : 0;
    if (is_holder || ++others <= LongWaits::kMostSearches) applicants.push_back(make());
    return others < LongWaits::kMostSearches;
  };
  for (const auto& [pod_class, queue] : queues_) {
    if (!queue.front().pod->gpu.wants_gpu()) continue;
    int others = 0;
    for (const SimPod& sim_pod : queue) {
      const auto make = [&] {
        site_.Introduce(*sim_pod.pod, ClassOf(sim_pod));
        return Applicant{sim_pod.pod->uid, {sim_pod.pod}, WholeSeconds(sim_pod.arrival.at)};
      };
      if (!consider(sim_pod.pod->uid, sim_pod.arrival.at, others, make)) break;
    }
  }
  for (const auto& [kind, queue] : gang_queues_) {
    int others = 0;
    for (const auto& [turn, id] : queue) {
      const Applicant& applicant = gangs_.at(id).roll.applicant;
      if (!consider(id, turn.first, others, [&] { return applicant; })) break;
    }
  }
  for (auto next = holders_.begin(); holders_left > 0 && next != holders_.end(); ++next) {
    if (std::ranges::count(applicants, next->first, &Applicant::id) > 0) continue;
    applicants.push_back({next->first, next->second.pods, WholeSeconds(next->second.at)});
    --holders_left;
  }
  return applicants;
}

void Simulation::Review() {
  review_due_ = kForever;
  must_review_ = false;
  first_deadline_ = kForever;
  const int reservations = recorder_.outcome().reservations;
  std::vector<Applicant> applicants = ListApplicants();
  has_applicants_ = !applicants.empty();
  const double gap = static_cast<double>(std::max<int64_t>(1, reserve_.after_s / kReviewsPerWait)) *
                     std::max(1.0, static_cast<double>(applicants.size()) / kApplicantsPerGap);
  review_allowed_ = std::max(now_ + gap, std::nextafter(now_, kForever));
  long_waits_.Review(site_, *this, std::move(applicants), WholeSeconds(now_));
  reviewed_at_ = now_;
  const std::optional<int64_t> next = long_waits_.NextChange(WholeSeconds(now_));
  if (!next) return;
  auto due = static_cast<double>(*next);
  const double quiet = now_ - changed_at_;
  // A search that has failed will most likely fail again until the cluster changes.
  if (recorder_.outcome().reservations == reservations) {
    const auto after = static_cast<double>(reserve_.after_s);
    due = std::max(due, std::min(first_deadline_, now_ + std::max(quiet, after)));
  }
  if (now_ > SettledAt()) due = std::max(due, now_ + kQuietGapPart * quiet);
  review_due_ = std::min(review_due_, due);
}

void Simulation::Keep(const Applicant& applicant, std::vector<Booking> reservations,
                      int64_t deadline_s) {
  first_deadline_ = std::min(first_deadline_, static_cast<double>(deadline_s));
  if (reviewed_at_ <= changed_at_) {
    deadline_at_change_ = std::max(deadline_at_change_, static_cast<double>(deadline_s));
  }
  const auto [entry, is_new] = holders_.try_emplace(applicant.id);
  if (is_new) {
    entry->second = {applicant.pods, ArrivalOf(applicant)};
    recorder_.NoteReservation();
  }
  for (Booking& reservation : reservations) {
    const Booking* old = ledger_.FindBooking(reservation.pod->uid);
    if (old != nullptr && old->node == reservation.node && old->grants == reservation.grants) {
      continue;
    }
    CancelReservation(*reservation.pod);
    // The room may be free already.
    NoteGain(*ledger_.FindNode(reservation.node));
    dispatcher_.Reserve(std::move(reservation));
  }
}

double Simulation::ArrivalOf(const Applicant& applicant) const {
  if (applicant.id != applicant.pods[0]->uid) return gangs_.at(applicant.id).turn.first;
  const std::deque<SimPod>& queue = queues_.at(site_.ClassOf(*applicant.pods[0]));
  return std::ranges::find(queue, applicant.pods[0], &SimPod::pod)->arrival.at;
}

void Simulation::GiveUp(const Applicant& applicant, LongWaits::Ending /*ending*/) {
  Unreserve(applicant.id);
}

void Simulation::CancelReservation(const PodCore& pod) {
  if (const NodeState* state = dispatcher_.CancelReservation(pod)) NoteGain(*state);
}

bool Simulation::Unreserve(const std::string& id) {
  const auto entry = holders_.extract(id);
  if (entry.empty()) return false;
  for (const auto& pod : entry.mapped().pods) CancelReservation(*pod);
  review_due_ = std::min(review_due_, now_);
  return true;
}

std::vector<Booking> Simulation::LiftReservations(const NodeState* state) {
  std::vector<Booking> lifted;
  for (const auto& [id, holder] : holders_) {
    for (const auto& pod : holder.pods) {
      const Booking* own = ledger_.FindBooking(pod->uid);
      if (own == nullptr || (state != nullptr && own->node != state->node.name)) continue;
      lifted.push_back(*own);
      dispatcher_.CancelReservation(*pod);
    }
  }
  return lifted;
}

void Simulation::EndReserving() {
  while (!holders_.empty()) Unreserve(std::string(holders_.begin()->first));
  long_waits_.Clear();
}

}  // namespace slicepack
