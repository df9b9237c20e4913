#include "extender/planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <tuple>

#include "model/error.h"
#include "policies/fit.h"
#include "policies/placer.h"
#include "policies/ranking.h"

namespace slicepack {
namespace {

// A pod that only a verb has mentioned, and the watch never, was deleted just before.
constexpr auto kUnwatchedLifetime = std::chrono::minutes(10);

constexpr int64_t kOnStandby = std::numeric_limits<int64_t>::max();

// For a pod that could preempt, but for a budget or a hold. It doubles with each try.
constexpr auto kPreemptionRetry = std::chrono::seconds(10);

// A pod without GPUs is kube-scheduler's business alone.
bool NeedsCheck(const Pod& pod) { return pod.gpu.wants_gpu() || !pod.request_error.empty(); }

Fit Check(const NodeState* state, const Pod& pod) {
  if (!NeedsCheck(pod)) return {};
  return state == nullptr ? Fit{Reason::kUnknownNode} : CheckFit(*state, pod);
}

bool HaveSameWords(const Fit& a, const Fit& b) {
  return a.reason == b.reason && a.pinning == b.pinning &&
         (a.taint == nullptr || a.taint->key == b.taint->key);
}

}  // namespace

void Planner::SetNode(Node node) {
  if (const NodeState* old = ledger_.FindNode(node.name); old != nullptr && old->node == node) {
    return;
  }
  waiting_.NoteRoom(node.name);
  changed_nodes_.insert(node.name);
  lessons_.nodes_changed |= !node.devices.empty();
  ledger_.SetNode(std::move(node));
}

void Planner::RemoveNode(std::string_view name) {
  waiting_.ForgetNode(name);
  changed_nodes_.emplace(name);
  ledger_.RemoveNode(name);
}

void Planner::ObservePod(const PodObject& object) {
  const std::string& uid = object.pod->uid;
  if (object.finished) return RemovePod(uid);
  if (listing_) listed_.insert(uid);
  if (object.pod->gpu.wants_gpu() && !Knows(uid)) lessons_.arrivals.push_back(object.pod);
  if (object.holds_room()) {
    pending_.erase(uid);
    waiting_.Remove(uid);
    preemptions_.Forget(uid);
    if (object.leaves_s != 0) preemptions_.NoteLeaving(uid);
    return Book(object.ToBooking());
  }
  const auto [entry, is_new] = pending_.try_emplace(uid, Tracked{object});
  // Only a store restored from a backup takes a pod from bound back to pending.
  if (is_new) Release(uid);
  if (!object.is_pending()) preemptions_.Forget(uid);
  entry->second.watched = true;
  // A nomination beside a stored claim is slicepack's own, and may have been withdrawn since.
  if (object.claim.empty() &&
      object.nominated_node != std::exchange(entry->second.nominated_node, object.nominated_node)) {
    nominees_.insert(uid);
  }
  Refresh(object);
}

void Planner::RemovePod(const std::string& uid) {
  const Booking* booking = ledger_.FindBooking(uid);
  if (booking != nullptr && booking->is_firm() && booking->pod->gpu.wants_gpu()) {
    ++lessons_.departures;
  }
  if (booking != nullptr) preemptions_.NoteLeaving(uid);
  preemptions_.Forget(uid);
  waiting_.Remove(uid);
  Release(uid);
  pending_.erase(uid);
}

void Planner::BeginPodList() {
  listing_ = true;
  lists_after_takeover_ = needed_revision_ != kOnStandby;
  listed_.clear();
}

void Planner::EndPodList(int64_t revision) {
  std::vector<std::string> gone;
  for (const auto& [uid, booking] : ledger_.bookings()) {
    if (!listed_.contains(uid) && !pending_.contains(uid)) gone.push_back(uid);
  }
  for (const auto& [uid, tracked] : pending_) {
    if (!listed_.contains(uid) && (tracked.watched || tracked.object.revision <= revision)) {
      gone.push_back(uid);
    }
  }
  for (const std::string& uid : gone) RemovePod(uid);
  listing_ = false;
  listed_ = StringSet();
  watched_revision_ = revision;
  // Even if the store was restored from a backup, and its revisions went back.
  if (lists_after_takeover_) needed_revision_ = 0;
}

void Planner::StandDown() {
  needed_revision_ = kOnStandby;
  lists_after_takeover_ = false;
  for (const auto& [uid, tracked] : pending_) {
    preemptions_.Forget(uid);
    ReleaseHold(uid);
    waiting_.Remove(uid);
  }
  preemptions_.TakeTasks();
}

void Planner::TakeCharge(int64_t revision) {
  needed_revision_ = revision;
  for (const auto& [uid, tracked] : pending_) {
    if (!tracked.object.claim.empty() || !tracked.object.nominated_node.empty())
      nominees_.insert(uid);
  }
}

void Planner::RequireCaughtUp(const Pod& pod) const {
  if (!IsCaughtUp() && NeedsCheck(pod)) throw Error("slicepack is catching up with the API server");
}

bool Planner::Introduce(const PodObject& object, Time now) {
  const std::string& uid = object.pod->uid;
  if (!pending_.contains(uid) && ledger_.FindBooking(uid) != nullptr) return false;
  const auto [entry, is_new] = pending_.try_emplace(uid, Tracked{object});
  entry->second.last_offered = now;
  const bool is_first = !std::exchange(entry->second.offered, true);
  if (object.pod->gpu.wants_gpu() ? is_new : is_first) lessons_.arrivals.push_back(object.pod);
  Refresh(object);
  return is_first;
}

void Planner::Refresh(const PodObject& object) {
  seen_revision_ = std::max(seen_revision_, object.revision);
  const auto found = pending_.find(object.pod->uid);
  if (found == pending_.end()) return;
  Tracked& tracked = found->second;
  if (object.finished) return RemovePod(object.pod->uid);
  if (object.holds_room()) {
    tracked.stage = Stage::kLanded;
    waiting_.Remove(object.pod->uid);
    preemptions_.Forget(object.pod->uid);
    Book(object.ToBooking());
  }
  if (object.revision >= tracked.object.revision) tracked.object = object;
}

const std::shared_ptr<const Pod>& Planner::BeginAttempt(const PodObject& object, Time now) {
  seen_revision_ = std::max(seen_revision_, object.revision);
  RequireCaughtUp(*object.pod);
  Introduce(object, now);
  AdoptNominees(now);
  const auto found = pending_.find(object.pod->uid);
  if (found == pending_.end() || found->second.stage != Stage::kPending) {
    throw Error(fmt::format("pod {} is already bound, or an earlier Binding may still land",
                            object.pod->FullName()));
  }
  waiting_.Remove(object.pod->uid);
  ReleaseHold(object.pod->uid);
  return found->second.object.pod;
}

Verdicts Planner::Filter(const PodObject& object, std::span<const std::string_view> nodes,
                         Time now) {
  const std::shared_ptr<const Pod>& pod = BeginAttempt(object, now);
  Verdicts verdicts;
  verdicts.by_node.reserve(nodes.size());
  std::vector<Fit> distinct;
  int passed = 0;
  const NodeState* last_passed = nullptr;
  for (const std::string_view name : nodes) {
    const NodeState* state = ledger_.FindNode(name);
    const Fit fit = Check(state, *pod);
    if (fit.fits()) {
      ++passed;
      last_passed = state;
      verdicts.by_node.push_back(Verdicts::kFits);
      continue;
    }
    const auto same =
        std::ranges::find_if(distinct, [&](const Fit& seen) { return HaveSameWords(seen, fit); });
    verdicts.by_node.push_back(static_cast<int>(same - distinct.begin()));
    if (same == distinct.end()) {
      distinct.push_back(fit);
      verdicts.refusals.push_back({Describe(fit, *pod), fit.is_resolvable()});
    }
  }
  // A nominated pod is first offered that node alone and then, if it does not fit there, all that
  // would do, which may be the same one.
  bool& was_probed = pending_.at(pod->uid).was_probed;
  was_probed = passed == 0 && !was_probed && nodes.size() == 1 && nodes[0] == object.nominated_node;
  if (passed == 0) Refuse(object, nodes, was_probed, now, verdicts);
  // With one node left, kube-scheduler skips prioritize.
  if (passed == 1 && last_passed != nullptr) Hold(pod, *last_passed, now);
  return verdicts;
}

void Planner::Refuse(const PodObject& object, std::span<const std::string_view> nodes,
                     bool is_probe, Time now, Verdicts& verdicts) {
  const std::shared_ptr<const Pod>& pod = pending_.at(object.pod->uid).object.pod;
  preemptions_.Recheck(pod->uid);
  auto result = Preemptions::Result::kHopeless;
  if (options_.evicts && pod->may_preempt) {
    std::vector<const NodeState*> resolvable;
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (verdicts.refusals[verdicts.by_node[i]].resolvable)
        resolvable.push_back(ledger_.FindNode(nodes[i]));
    }
    result = is_probe ? Preemptions::Result::kLater
                      : preemptions_.Attempt(pod, resolvable, *scorer_, Seconds(now));
  }
  waiting_.Add(pod, result == Preemptions::Result::kLater ? NextRetry(*pod, now) : Time::max());
  const std::string* claimed = preemptions_.NodeOf(pod->uid);
  const auto offered = claimed == nullptr ? nodes.end() : std::ranges::find(nodes, *claimed);
  if (offered == nodes.end()) return;
  verdicts.by_node[offered - nodes.begin()] = static_cast<int>(verdicts.refusals.size());
  verdicts.refusals.push_back({Describe({Reason::kAwaitingVictims}, *pod), true});
}

std::vector<VictimList> Planner::Preempt(const PodObject& object, std::vector<VictimList> offered,
                                         Time now) {
  if (!NeedsCheck(*object.pod)) {
    std::erase_if(offered, [](const VictimList& list) { return list.second.empty(); });
    return offered;
  }
  const std::shared_ptr<const Pod>& pod = BeginAttempt(object, now);
  preemptions_.Recheck(pod->uid);
  std::vector<VictimList> answer = preemptions_.Review(pod, offered, *scorer_, Seconds(now));
  const bool has_claim = preemptions_.NodeOf(pod->uid) != nullptr;
  waiting_.Add(pod, has_claim ? Time::max() : NextRetry(*pod, now));
  return answer;
}

bool Planner::HasClaim(std::string_view uid, std::string_view node) const {
  const std::string* claimed = preemptions_.NodeOf(uid);
  return claimed != nullptr && *claimed == node && IsPending(uid);
}

void Planner::FailClaim(std::string_view uid, const std::string& victim, Time now) {
  preemptions_.Fail(uid, victim, Seconds(now));
  // Withdrawing a claim that was never stored changes nothing, so it wakes no one.
  if (IsPending(uid))
    waiting_.Add(pending_.find(uid)->second.object.pod,
                 victim.empty() ? NextRetry(*pending_.find(uid)->second.object.pod, now) : now);
}

Time Planner::NextRetry(const Pod& pod, Time now) {
  constexpr auto kSchedulersOwnRetry = std::chrono::minutes(5);
  std::optional<Time>& since = pending_.at(pod.uid).blocked_since;
  if (!since) since = now;
  return now + std::clamp<Clock::duration>(now - *since, kPreemptionRetry, kSchedulersOwnRetry);
}

void Planner::SetBudget(Budget budget, Time now) {
  if (budget.allowed > 0) waiting_.Hurry(now + kPreemptionRetry);
  preemptions_.budgets().Set(std::move(budget));
}

void Planner::AdoptNominees(Time now) {
  if (needed_revision_ == kOnStandby) nominees_.clear();
  if (listing_ || nominees_.empty() || !IsCaughtUp()) return;
  for (const std::string& uid : std::exchange(nominees_, {})) {
    if (IsPending(uid)) preemptions_.Adopt(pending_.at(uid).object, *scorer_, Seconds(now));
  }
}

int64_t Planner::Seconds(Time time) const {
  return std::chrono::floor<std::chrono::seconds>(time - options_.unix_epoch).count();
}

std::vector<int> Planner::Prioritize(const PodObject& object,
                                     std::span<const std::string_view> nodes, Time now) {
  const std::shared_ptr<const Pod>& pod = BeginAttempt(object, now);
  Placer placer(*scorer_, *pod);
  std::vector<double> costs(nodes.size(), std::numeric_limits<double>::infinity());
  size_t winner = nodes.size();
  const std::string* claimed = preemptions_.NodeOf(pod->uid);
  Usage scratch;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const NodeState* state = ledger_.FindNode(nodes[i]);
    if (state == nullptr || !Check(state, *pod).fits()) continue;
    costs[i] = claimed != nullptr && *claimed == nodes[i]
                   ? std::numeric_limits<double>::lowest()
                   : placer.Place(state->node, state->UsageFor(*pod, scratch)).cost;
    if (winner == nodes.size() ||
        std::tie(costs[i], nodes[i]) < std::tie(costs[winner], nodes[winner])) {
      winner = i;
    }
  }
  if (winner < nodes.size()) Hold(pod, *ledger_.FindNode(nodes[winner]), now);
  return ScoresByRank(costs, winner);
}

void Planner::Hold(const std::shared_ptr<const Pod>& pod, const NodeState& state, Time now) {
  if (preemptions_.NodeOf(pod->uid) != nullptr) return;
  Placer placer(*scorer_, *pod);
  Usage scratch;
  ledger_.Book(MakeBooking(pod, state.node,
                           placer.Place(state.node, state.UsageFor(*pod, scratch)).claims,
                           Booking::Kind::kHold));
  pending_.at(pod->uid).held_since = now;
  holds_.emplace_back(now, pod->uid);
}

BindTicket Planner::BeginBind(const std::string& uid, const std::string& node) {
  const auto found = pending_.find(uid);
  if (found == pending_.end() || found->second.stage != Stage::kPending) {
    throw Error("the pod is gone or already bound, or an earlier Binding may still land");
  }
  Tracked& tracked = found->second;
  const std::shared_ptr<const Pod>& pod = tracked.object.pod;
  RequireCaughtUp(*pod);
  waiting_.Remove(uid);
  ReleaseHold(uid);

  Booking booking{.pod = pod, .node = node};
  if (NeedsCheck(*pod)) {
    const NodeState* state = ledger_.FindNode(node);
    if (state == nullptr) throw Error(Describe({Reason::kUnknownNode}, *pod));
    // Other pods' holds are respected if they can be, and overridden if not.
    Usage scratch;
    const Usage usage = CheckFit(*state, *pod).fits() ? state->UsageFor(*pod, scratch)
                                                      : state->UnheldUsageFor(*pod);
    if (const Fit fit = CheckFit(state->node, usage, *pod); !fit.fits()) {
      throw Error(Describe(fit, *pod));
    }
    booking =
        MakeBooking(pod, state->node, Placer(*scorer_, *pod).Place(state->node, usage).claims);
  }
  booking.started_s = Seconds(tracked.last_offered);
  tracked.stage = Stage::kBinding;
  BindTicket ticket{pod, tracked.object.revision};
  if (pod->gpu.wants_gpu() || tracked.object.has_allocation) ticket.grants = booking.grants;
  Release(uid);
  ledger_.Book(std::move(booking));
  return ticket;
}

void Planner::AbandonBind(const std::string& uid) {
  const auto found = pending_.find(uid);
  if (found == pending_.end() || found->second.stage != Stage::kBinding) return;
  found->second.stage = Stage::kPending;
  Release(uid);
  preemptions_.Reinstate(uid);
}

std::vector<std::shared_ptr<const Pod>> Planner::Tick(Time now, size_t most) {
  for (; !holds_.empty() && holds_.front().first + kHoldTime <= now; holds_.pop_front()) {
    const auto found = pending_.find(holds_.front().second);
    // Unless a later attempt has made a newer hold.
    if (found != pending_.end() && found->second.held_since + kHoldTime <= now) {
      ReleaseHold(found->first);
    }
  }
  AdoptNominees(now);
  preemptions_.Expire(Seconds(now));
  std::vector<std::string> stale;
  for (const auto& [uid, tracked] : pending_) {
    if (!tracked.watched && tracked.stage == Stage::kPending &&
        tracked.last_offered + kUnwatchedLifetime <= now) {
      stale.push_back(uid);
    }
  }
  for (const std::string& uid : stale) RemovePod(uid);
  return waiting_.TakeDue(ledger_, now, most);
}

bool Planner::CanBind(std::string_view uid) const {
  const auto found = pending_.find(uid);
  return found != pending_.end() && found->second.stage == Stage::kPending &&
         found->second.object.revision > 0;
}

bool Planner::IsPending(std::string_view uid) const {
  const auto found = pending_.find(uid);
  return found != pending_.end() && found->second.stage == Stage::kPending &&
         found->second.object.is_pending();
}

std::vector<std::shared_ptr<const Pod>> Planner::PendingGpuPods() const {
  std::vector<std::shared_ptr<const Pod>> pods;
  for (const auto& [uid, tracked] : pending_) {
    if (tracked.object.is_pending() && NeedsCheck(*tracked.object.pod)) {
      pods.push_back(tracked.object.pod);
    }
  }
  return pods;
}

Planner::Lessons Planner::RecallLessons() {
  lessons_ = {};
  Lessons all;
  for (const auto& [uid, booking] : ledger_.bookings()) {
    if (booking.pod->gpu.wants_gpu() && !pending_.contains(uid))
      all.arrivals.push_back(booking.pod);
  }
  for (const auto& [uid, tracked] : pending_) {
    if (tracked.object.pod->gpu.wants_gpu()) all.arrivals.push_back(tracked.object.pod);
  }
  return all;
}

bool Planner::Knows(std::string_view uid) const {
  return pending_.contains(uid) || ledger_.FindBooking(uid) != nullptr;
}

void Planner::Book(Booking booking) {
  const Booking* old = ledger_.FindBooking(booking.pod->uid);
  if (old != nullptr && old->is_firm() && old->node == booking.node &&
      old->grants == booking.grants && old->started_s == booking.started_s &&
      old->leaves_s == booking.leaves_s && *old->pod == *booking.pod) {
    return;
  }
  Release(booking.pod->uid);
  if (booking.pod->gpu.wants_gpu()) changed_nodes_.insert(booking.node);
  ledger_.Book(std::move(booking));
}

void Planner::Release(std::string_view uid) {
  const Booking* booking = ledger_.FindBooking(uid);
  if (booking == nullptr) return;
  if ((booking->is_pinned() || booking->pod->gpu.is_plugin()) &&
      ledger_.FindNode(booking->node) != nullptr) {
    waiting_.NoteRoom(booking->node);
    if (booking->is_firm()) changed_nodes_.insert(booking->node);
  }
  ledger_.Release(uid);
}

void Planner::ReleaseHold(std::string_view uid) {
  const Booking* booking = ledger_.FindBooking(uid);
  if (booking != nullptr && booking->kind == Booking::Kind::kHold) Release(uid);
}

}  // namespace slicepack
