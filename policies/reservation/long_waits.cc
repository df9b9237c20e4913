#include "policies/reservation/long_waits.h"

#include <algorithm>
#include <map>
#include <utility>

#include "model/availability.h"

namespace slicepack {
namespace {

// For kube-scheduler to take room that has come free.
constexpr int64_t kUnusedS = 30;
// Between two looks at all nodes for an applicant that has room kept.
constexpr int64_t kSearchAgainS = 30;
constexpr int64_t kFirstPauseS = 2;
constexpr int64_t kLongestPauseS = 600;

std::vector<const NodeState*> ReservedNodes(const Ledger& ledger, const Applicant& applicant) {
  std::map<std::string_view, const NodeState*> by_name;
  for (const auto& pod : applicant.pods) {
    const Booking* own = ledger.FindBooking(pod->uid);
    const NodeState* state = own == nullptr ? nullptr : ledger.FindNode(own->node);
    if (state != nullptr) by_name[state->node.name] = state;
  }
  std::vector<const NodeState*> nodes;
  nodes.reserve(by_name.size());
  for (const auto& [name, state] : by_name) nodes.push_back(state);
  return nodes;
}

int64_t IdleMilliKept(const Ledger& ledger, const RoomPlan& plan) {
  std::map<const NodeState*, Usage> usages;
  int64_t kept = 0;
  for (const Booking& reservation : plan.reservations) {
    const NodeState* state = ledger.FindNode(reservation.node);
    if (!usages.contains(state)) usages[state] = state->FirmUsage();
    Usage& usage = usages[state];
    kept += IdleMilli(state->node, usage);
    usage.Add(state->node, reservation);
    kept -= IdleMilli(state->node, usage);
  }
  return kept;
}

// Each move of a pod's reservation is a write to the pod, so members that are alike trade places
// until as many as can be are on the nodes that they had.
void KeepToOldNodes(const Site& site, const Applicant& applicant, std::vector<Booking>& seats) {
  StringMap<const Pod*> pods;
  for (const auto& pod : applicant.pods) pods[pod->uid] = pod.get();
  const auto old_node = [&](const Booking& seat) {
    const Booking* old = site.ledger().FindBooking(seat.pod->uid);
    return old == nullptr ? std::string_view() : old->node;
  };
  for (Booking& seat : seats) {
    // Each trade settles the pod that leaves this seat.
    while (!old_node(seat).empty() && old_node(seat) != seat.node) {
      const Pod& pod = *pods.at(seat.pod->uid);
      const std::string_view home = old_node(seat);
      const auto other = std::ranges::find_if(seats, [&](const Booking& one) {
        if (one.node != home || old_node(one) == home) return false;
        const Pod& its = *pods.at(one.pod->uid);
        return site.AreAlike(pod, its) && pod.peer_demands == its.peer_demands;
      });
      if (other == seats.end()) break;
      std::swap(seat.pod, other->pod);
    }
  }
  std::ranges::sort(seats, {}, [](const Booking& seat) { return std::tie(seat.pod->uid); });
}

// Whether the room is that of one small pod, and no more. The queue's order gives that much to the
// next in line.
bool IsOnlyATurn(const Ledger& ledger, const RoomPlan& plan) {
  return plan.reservations.size() == 1 && plan.awaited.pods.size() == 1 &&
         plan.awaited.milli <= kWholeGpu && IdleMilliKept(ledger, plan) == 0;
}

}  // namespace

// One review.
struct LongWaits::Round {
  Site& site;
  Keeper& keeper;
  int64_t now_s = 0;
  int searches = 0;
  bool has_searched_again = false;
  std::vector<const Applicant*> failed;
  bool has_first = false;
  bool has_turn = false;   // See IsOnlyATurn.
  int64_t kept_milli = 0;  // Idle, and beyond the first.
  std::optional<int64_t> idle_milli;
};

void LongWaits::Review(Site& site, Keeper& keeper, std::vector<Applicant> waiting, int64_t now_s) {
  Round round{site, keeper, now_s};
  was_cut_short_ = false;
  std::erase_if(waiting, [&](const Applicant& one) { return !HasWaitedLong(one.since_s, now_s); });
  std::ranges::sort(waiting, {}, &Applicant::Turn);
  StringMap<const Applicant*> by_id;
  for (const Applicant& applicant : waiting) by_id[applicant.id] = &applicant;
  std::erase_if(stayers_, [&](const auto& entry) { return entry.second <= now_s; });
  std::erase_if(pauses_, [&](const auto& entry) { return !by_id.contains(entry.first); });
  std::vector<std::string> over;
  for (const auto& [id, kept] : kept_) {
    const auto found = by_id.find(id);
    if (found == by_id.end() || !kept.applicant.HasSamePods(*found->second)) over.push_back(id);
  }
  for (const std::string& id : over) End(round, id, Ending::kNotNeeded);

  for (const Applicant& applicant : waiting) {
    const bool is_kept = kept_.contains(applicant.id);
    std::optional<RoomPlan> plan = is_kept ? Renew(round, applicant) : Begin(round, applicant);
    if (!plan) continue;
    // Such reservations, one on each node, would leave a large pod no node to wait for.
    const bool is_spare = IsOnlyATurn(site.ledger(), *plan) && std::exchange(round.has_turn, true);
    if ((is_spare && !is_kept) || !IsWithinIdleShare(round, *plan)) {
      if (is_kept) End(round, applicant.id, Ending::kTooMuchIdle);
      Postpone(applicant.id, now_s, rules_.after_s);
      round.failed.push_back(&applicant);
      continue;
    }
    if (!is_kept) {
      kept_[applicant.id] = {applicant, now_s + rules_.patience_s(), now_s, now_s,
                             plan->awaited.distance()};
    }
    KeepToOldNodes(site, applicant, plan->reservations);
    for (Booking& one : plan->reservations) one.cause = ReservationCause::kLongWait;
    keeper.Keep(applicant, std::move(plan->reservations), kept_.at(applicant.id).deadline_s);
  }
}

std::optional<RoomPlan> LongWaits::Begin(Round& round, const Applicant& applicant) {
  const auto pause = pauses_.find(applicant.id);
  if ((pause != pauses_.end() && pause->second.until_s > round.now_s) ||
      kept_.size() >= kMostKept) {
    return std::nullopt;
  }
  const auto is_alike = [&](const Applicant* other) {
    return round.site.AreAlike(applicant, *other);
  };
  if (std::ranges::none_of(round.failed, is_alike)) {
    if (++round.searches > kMostSearches) {
      was_cut_short_ = true;
      return std::nullopt;
    }
    auto plan = FindNearestRoom(round.site, applicant, round.site.nodes(), stayers_);
    // With room that is free, it waits for something that a reservation would not bring.
    if (plan && !plan->awaited.pods.empty()) return plan;
    round.failed.push_back(&applicant);
  }
  Postpone(applicant.id, round.now_s, kFirstPauseS);
  return std::nullopt;
}

std::optional<RoomPlan> LongWaits::Renew(Round& round, const Applicant& applicant) {
  Kept& kept = kept_.at(applicant.id);
  Site& site = round.site;
  const int64_t now_s = round.now_s;
  std::optional<RoomPlan> plan =
      FindNearestRoom(site, applicant, ReservedNodes(site.ledger(), applicant), stayers_);
  if (!plan || (now_s >= kept.searched_s + kSearchAgainS &&
                !std::exchange(round.has_searched_again, true))) {
    kept.searched_s = now_s;
    std::optional<RoomPlan> other = FindNearestRoom(site, applicant, site.nodes(), stayers_);
    if (other && (!plan || other->awaited.distance() < plan->awaited.distance())) {
      plan = std::move(other);
    }
  }
  if (!plan) {
    End(round, applicant.id, Ending::kLost);
    return std::nullopt;
  }
  if (!kept.nearest) kept.began_s = now_s;
  const std::pair distance = plan->awaited.distance();
  const bool was_free = std::exchange(kept.is_free, plan->awaited.pods.empty());
  if (kept.is_free != was_free || distance < kept.nearest) {
    // Where pods run for hours, the last ones of a node are as slow to end as all before them.
    const int64_t earned_s = rules_.for_s == 0 ? 2 * (now_s - kept.began_s) : 0;
    kept.deadline_s = now_s + (kept.is_free ? kUnusedS : std::max(rules_.patience_s(), earned_s));
    kept.nearest = distance;
  }
  if (!kept.nearest) kept.nearest = distance;
  if (now_s < kept.deadline_s) return plan;

  for (const Booking* stayer : plan->awaited.pods) {
    stayers_[stayer->pod->uid] = now_s + rules_.patience_s();
  }
  const bool was_unused = kept.is_free;
  End(round, applicant.id, Ending::kTimedOut);
  if (was_unused) {
    pauses_[applicant.id] = {.until_s = now_s + rules_.patience_s()};
  } else {
    was_cut_short_ = true;
  }
  return std::nullopt;
}

bool LongWaits::IsWithinIdleShare(Round& round, const RoomPlan& plan) const {
  const Ledger& ledger = round.site.ledger();
  const int64_t own = IdleMilliKept(ledger, plan);
  if (!round.has_first) {
    // Room that leaves nothing idle costs nothing. If it counted as the first, an older small pod
    // would make a large one give up a node that is nearly empty.
    round.has_first = own > 0 || rules_.idle_share == 0;
    return true;
  }
  if (!round.idle_milli) {
    int64_t idle = 0;
    ledger.ForEachNode([&](const NodeState& state) {
      if (!TroubleOf(state.node).empty()) return;
      idle += state.unsettled == 0 ? IdleMilli(state.node, state.usage)
                                   : IdleMilli(state.node, state.FirmUsage());
    });
    round.idle_milli = idle;
  }
  const int64_t kept = round.kept_milli + own;
  if (rules_.idle_share == 0 || kept * kWholeGpu > *round.idle_milli * rules_.idle_share)
    return false;
  round.kept_milli = kept;
  return true;
}

void LongWaits::End(Round& round, const std::string& id, Ending ending) {
  round.keeper.GiveUp(kept_.extract(id).mapped().applicant, ending);
  if (ending == Ending::kTooMuchIdle) return;
  std::erase_if(pauses_, [](const auto& entry) { return entry.second.was_crowded; });
}

void LongWaits::Postpone(const std::string& id, int64_t now_s, int64_t least_s) {
  Pause& pause = pauses_[id];
  pause.length_s = std::max(least_s, std::min(2 * pause.length_s, kLongestPauseS));
  pause.until_s = now_s + pause.length_s;
  pause.was_crowded = !kept_.empty();
}

void LongWaits::Adopt(const std::string& id, std::shared_ptr<const Pod> pod, int64_t deadline_s) {
  Kept& kept = kept_[id];
  kept.applicant.id = id;
  kept.applicant.pods.push_back(std::move(pod));
  kept.deadline_s = std::max(kept.deadline_s, deadline_s);
}

void LongWaits::Clear() {
  kept_.clear();
  pauses_.clear();
  stayers_.clear();
}

std::optional<int64_t> LongWaits::NextChange(int64_t now_s) const {
  if (was_cut_short_) return now_s + 1;
  std::optional<int64_t> next;
  const auto note = [&](int64_t time_s) {
    if (time_s > now_s) next = std::min(next.value_or(time_s), time_s);
  };
  for (const auto& [id, kept] : kept_) note(kept.deadline_s);
  for (const auto& [id, pause] : pauses_) note(pause.until_s);
  return next;
}

}  // namespace slicepack
