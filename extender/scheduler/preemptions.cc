#include "extender/scheduler/preemptions.h"

#include <algorithm>

#include "policies/fit/fit.h"
#include "policies/scoring/placer.h"

namespace slicepack {
namespace {

// Beyond the victims' own time to stop, for kube-scheduler to try the pod again.
constexpr int64_t kNominationSlackS = 30;
constexpr int64_t kLongestNominationS = 3600;
// kube-scheduler acts on an answer at once, or not at all.
constexpr int64_t kProposalS = 10;

// The node without the pods that are being deleted, or are `doomed` to be.
Preemption OnceTheyHaveLeft(const NodeState& state, const Pod& pod, const StringSet& doomed) {
  Preemption without{.node = &state, .after = state.UnheldUsageFor(pod)};
  for (const Booking* booking : state.bookings) {
    if (!booking->is_firm() || (booking->leaves_s == 0 && !doomed.contains(booking->pod->uid)))
      continue;
    without.leaving.push_back(booking);
    without.after.Remove(state.node, *booking);
  }
  return without;
}

}  // namespace

const std::string* Preemptions::NodeOf(std::string_view uid) const {
  const auto found = nominations_.find(uid);
  return found == nominations_.end() ? nullptr : &found->second.reservation.node;
}

VictimRules Preemptions::Rules(int64_t now_s) const {
  VictimRules rules{{&budgets_}, &doomed_, &spared_, now_s};
  for (const std::string& uid : doomed_) {
    const Booking* victim = ledger_.FindBooking(uid);
    if (victim != nullptr && victim->leaves_s == 0) rules.budgets.Spend(*victim->pod);
  }
  return rules;
}

Preemptions::Nomination Preemptions::NominationOf(const std::shared_ptr<const Pod>& pod,
                                                  const Preemption& preemption,
                                                  const Scorer& scorer, int64_t now_s) {
  const Node& node = preemption.node->node;
  Nomination nomination{
      pod, MakeBooking(pod, node, Placer(scorer, *pod).Place(node, preemption.after).loads,
                       Booking::Kind::kReserved)};
  int64_t gone_s = now_s;
  for (const Booking* victim : preemption.victims) {
    nomination.victims.push_back(victim->pod);
    nomination.awaited.push_back(victim->pod->uid);
    gone_s = std::max(gone_s, now_s + victim->pod->grace_s);
  }
  for (const Booking* leaving : preemption.leaving) {
    nomination.awaited.push_back(leaving->pod->uid);
    gone_s = std::max(gone_s,
                      leaving->leaves_s != 0 ? leaving->leaves_s : now_s + leaving->pod->grace_s);
  }
  nomination.deadline_s = std::min(gone_s + kNominationSlackS, now_s + kLongestNominationS);
  return nomination;
}

Preemptions::Result Preemptions::Attempt(const std::shared_ptr<const Pod>& pod,
                                         std::span<const NodeState* const> nodes,
                                         const Scorer& scorer, int64_t now_s) {
  if (nominations_.contains(pod->uid)) return Result::kNominated;
  if (proposals_.contains(pod->uid)) return Result::kLater;
  const std::optional<Preemption> found = FindVictims(nodes, *pod, Rules(now_s));
  if (!found) {
    // Budgets recover, and a pod that is stuck leaving may yet go.
    return FindVictims(nodes, *pod, {.now_s = now_s}) ? Result::kLater : Result::kHopeless;
  }
  const bool only_holds = std::ranges::any_of(nodes, [&](const NodeState* state) {
    return state->unsettled > 0 &&
           CheckGpuFit(state->node, state->UnheldUsageFor(*pod), *pod).fits();
  });
  if (only_holds) return Result::kLater;
  Nomination nomination = NominationOf(pod, *found, scorer, now_s);
  Announce(nomination, PreemptionTask::Kind::kEvict);
  Enter(std::move(nomination));
  return Result::kNominated;
}

std::vector<VictimList> Preemptions::Review(const std::shared_ptr<const Pod>& pod,
                                            const std::vector<VictimList>& offered,
                                            const Scorer& scorer, int64_t now_s) {
  if (nominations_.contains(pod->uid) || proposals_.contains(pod->uid)) return {};
  std::vector<VictimList> answer;
  Proposals proposals{.expires_s = now_s + kProposalS};
  const VictimRules rules = Rules(now_s);
  for (const auto& [node, uids] : offered) {
    const NodeState* state = ledger_.FindNode(node);
    std::vector<const Booking*> given;
    given.reserve(uids.size());
    for (const std::string& uid : uids) given.push_back(ledger_.FindBooking(uid));
    // Nothing says whether a pod that is not yet known may be evicted.
    const auto is_known = [&node = node](const Booking* one) {
      return one != nullptr && one->is_firm() && one->node == node;
    };
    if (state == nullptr || !std::ranges::all_of(given, is_known)) continue;
    const std::optional<Preemption> found = FindVictims(*state, *pod, rules, given);
    // An empty list would fail the whole call.
    if (!found || found->victims.empty()) continue;
    VictimList& list = answer.emplace_back(node, std::vector<std::string>());
    for (const Booking* victim : found->victims) list.second.push_back(victim->pod->uid);
    proposals.by_node.push_back(NominationOf(pod, *found, scorer, now_s));
  }
  if (!answer.empty()) proposals_[pod->uid] = std::move(proposals);
  return answer;
}

// The first deletion can come before the nominated node, and would wake other pods to the room.
void Preemptions::NoteLeaving(std::string_view uid) {
  if (doomed_.contains(uid)) return;
  for (auto it = proposals_.begin(); it != proposals_.end(); ++it) {
    for (size_t i = 0; i < it->second.by_node.size(); ++i) {
      const auto is_it = [&](const auto& victim) { return victim->uid == uid; };
      if (std::ranges::any_of(it->second.by_node[i].victims, is_it)) return Confirm(it, i);
    }
  }
}

void Preemptions::Confirm(StringMap<Proposals>::iterator proposals, size_t index) {
  Nomination nomination = std::move(proposals->second.by_node[index]);
  proposals_.erase(proposals);
  // A proposal keeps no room, so another pod may have taken it since.
  StringSet going = doomed_;
  for (const auto& victim : nomination.victims) going.insert(victim->uid);
  if (!HasRoomFor(nomination, going)) return;
  Announce(nomination, PreemptionTask::Kind::kAnnounce);
  Enter(std::move(nomination));
}

void Preemptions::Adopt(const PodObject& object, const Scorer& scorer, int64_t now_s) {
  const std::shared_ptr<const Pod>& pod = object.pod;
  if (nominations_.contains(pod->uid) || !pod->gpu.wants_gpu()) return;
  if (const auto it = proposals_.find(pod->uid); it != proposals_.end()) {
    for (size_t i = 0; i < it->second.by_node.size(); ++i) {
      if (it->second.by_node[i].reservation.node == object.nominated_node) return Confirm(it, i);
    }
  }
  std::optional<StoredNomination> stored = ReadNomination(object.nomination);
  if (stored && (stored->pod_uid != pod->uid || stored->deadline_s <= now_s)) return;
  const NodeState* state = ledger_.FindNode(stored ? stored->node : object.nominated_node);
  if (state == nullptr) return;

  // Only pods that are being deleted make room. So nothing that a pod says of itself evicts
  // another, and a set that was cut short is completed by an ordinary attempt.
  const Preemption kept = OnceTheyHaveLeft(*state, *pod, {});
  if (!CheckGpuFit(state->node, kept.after, *pod).fits()) return;
  Nomination nomination = NominationOf(pod, kept, scorer, now_s);
  if (stored) nomination.deadline_s = std::min(nomination.deadline_s, stored->deadline_s);
  Enter(std::move(nomination));
}

void Preemptions::Announce(const Nomination& nomination, PreemptionTask::Kind kind) {
  const Booking& reservation = nomination.reservation;
  StoredNomination stored{.pod_uid = reservation.pod->uid,
                          .node = reservation.node,
                          .deadline_s = nomination.deadline_s};
  for (const Grant& grant : reservation.grants) stored.devices.push_back(grant.device);
  for (const auto& victim : nomination.victims) stored.victims.push_back(victim->uid);
  tasks_.push_back({kind, nomination.pod, std::move(stored), nomination.victims});
}

void Preemptions::Enter(Nomination nomination) {
  const std::string uid = nomination.reservation.pod->uid;
  for (const auto& victim : nomination.victims) doomed_.insert(victim->uid);
  nominations_[uid] = std::move(nomination);
  Reinstate(uid);
}

void Preemptions::Reinstate(std::string_view uid) {
  const auto found = nominations_.find(uid);
  const Booking* booked = ledger_.FindBooking(uid);
  if (found == nominations_.end() || (booked != nullptr && booked->is_firm())) return;
  if (booked != nullptr) waiting_.NoteRoom(booked->node);
  ledger_.Book(found->second.reservation);
}

void Preemptions::Recheck(std::string_view uid) {
  const auto found = nominations_.find(uid);
  if (found != nominations_.end() && !HasRoomFor(found->second, doomed_)) Withdraw(uid);
}

bool Preemptions::HasRoomFor(const Nomination& nomination, const StringSet& going) const {
  const NodeState* state = ledger_.FindNode(nomination.reservation.node);
  if (state == nullptr || IsUnlocated(state->node, nomination.reservation)) return false;
  const Usage after = OnceTheyHaveLeft(*state, *nomination.pod, going).after;
  return CheckGpuFit(state->node, after, *nomination.pod).fits();
}

void Preemptions::Fail(std::string_view uid, const std::string& victim, int64_t now_s) {
  if (!victim.empty()) {
    spared_.insert(victim);
    spared_until_[victim] = now_s + kSpareS;
  }
  if (nominations_.contains(uid)) Withdraw(uid);
}

void Preemptions::Withdraw(std::string_view uid) {
  const std::shared_ptr<const Pod> pod = nominations_.find(uid)->second.pod;
  tasks_.push_back({PreemptionTask::Kind::kWithdraw, pod});
  Forget(pod->uid);
}

void Preemptions::Forget(std::string_view uid) {
  if (const auto found = proposals_.find(uid); found != proposals_.end()) proposals_.erase(found);
  const auto found = nominations_.find(uid);
  if (found == nominations_.end()) return;
  for (const auto& victim : found->second.victims) doomed_.erase(victim->uid);
  if (const Booking* booked = ledger_.FindBooking(uid); booked != nullptr && !booked->is_firm()) {
    waiting_.NoteRoom(booked->node);
    ledger_.Release(uid);
  }
  nominations_.erase(found);
}

void Preemptions::Expire(int64_t now_s) {
  std::erase_if(proposals_, [&](const auto& entry) { return entry.second.expires_s <= now_s; });
  std::erase_if(spared_until_, [&](const auto& entry) {
    return entry.second <= now_s && spared_.erase(entry.first) > 0;
  });
  std::vector<std::string> late;
  for (auto& [uid, nomination] : nominations_) {
    std::erase_if(nomination.awaited,
                  [&](const std::string& other) { return ledger_.FindBooking(other) == nullptr; });
    if (nomination.awaited.empty())
      nomination.deadline_s = std::min(nomination.deadline_s, now_s + kNominationSlackS);
    if (nomination.deadline_s <= now_s) late.push_back(uid);
  }
  for (const std::string& uid : late) Withdraw(uid);
}

}  // namespace slicepack
