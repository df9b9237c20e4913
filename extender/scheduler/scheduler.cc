// What the Scheduler does between the verbs, which are in scheduler_verbs.cc.
#include "extender/scheduler/scheduler.h"

#include <algorithm>

namespace slicepack {
namespace {

// For a pod that could preempt, but for a budget or a hold. It doubles with each try.
constexpr auto kPreemptionRetry = std::chrono::seconds(10);

}  // namespace

bool Scheduler::Serves(const PodObject& object) const {
  const std::vector<std::string>& served = options_.served_schedulers;
  return served.empty() || std::ranges::count(served, object.scheduler) > 0;
}

std::vector<PodObject> Scheduler::ServedPendingPods() const {
  std::vector<PodObject> pods = cache_.WaitingGpuPods();
  std::erase_if(pods,
                [&](const PodObject& object) { return !object.is_pending() || !Serves(object); });
  return pods;
}

void Scheduler::OnUnboundPod(const PodObject& object) {
  if (!object.pod->concerns_gpus() || !Serves(object)) return;
  const std::string& uid = object.pod->uid;
  // A nominated node beside a stored nomination is slicepack's own, and may have been withdrawn.
  if (object.nomination.empty() &&
      object.nominated_node != std::exchange(tries_[uid].nominated_node, object.nominated_node)) {
    nominees_.insert(uid);
  }
  // The cache may know a newer version than the watch.
  if (const ClusterCache::Unbound* unbound = cache_.FindUnbound(uid))
    WaitIfRefused(unbound->object);
}

void Scheduler::OnPodStoppedWaiting(const std::string& uid) {
  waiting_.Remove(uid);
  preemptions_.Forget(uid);
  ReleaseHold(uid);
  tries_.erase(uid);
}

void Scheduler::WaitIfRefused(const PodObject& object) {
  const Pod& pod = *object.pod;
  if (in_charge_from_ && pod.gpu.is_pinned() && !object.refusal.empty() &&
      cache_.IsPending(pod.uid) && ledger_.FindBooking(pod.uid) == nullptr) {
    waiting_.AddUnoffered(object.pod);
  }
}

void Scheduler::StandDown() {
  in_charge_from_.reset();
  for (const auto& [uid, pod] : cache_.unbound_) OnPodStoppedWaiting(uid);
  preemptions_.TakeTasks();
}

void Scheduler::TakeCharge(int64_t revision) {
  in_charge_from_ = {revision, cache_.lists_begun_};
  for (const PodObject& object : ServedPendingPods()) {
    if (!object.nomination.empty() || !object.nominated_node.empty()) {
      nominees_.insert(object.pod->uid);
    }
    WaitIfRefused(object);
  }
}

void Scheduler::AdoptNominees(Time now) {
  if (!in_charge_from_) nominees_.clear();
  if (cache_.is_listing() || nominees_.empty() || !IsCaughtUp()) return;
  for (const std::string& uid : std::exchange(nominees_, {})) {
    if (!cache_.IsPending(uid)) continue;
    const PodObject& object = cache_.FindUnbound(uid)->object;
    Contain(*object.pod, [&] { preemptions_.Adopt(object, *scorer_, Seconds(now)); });
  }
}

bool Scheduler::HasNomination(std::string_view uid, std::string_view node) const {
  const std::string* nominated = preemptions_.NodeOf(uid);
  return nominated != nullptr && *nominated == node && cache_.IsPending(uid);
}

void Scheduler::FailNomination(std::string_view uid, const std::string& victim, Time now) {
  preemptions_.Fail(uid, victim, Seconds(now));
  // Withdrawing a nomination that was never stored changes nothing, so it wakes no one.
  if (!cache_.IsPending(uid)) return;
  const std::shared_ptr<const Pod>& pod = cache_.FindUnbound(uid)->object.pod;
  waiting_.Add(pod, victim.empty() ? NextRetry(*pod, now) : now);
}

Time Scheduler::NextRetry(const Pod& pod, Time now) {
  std::optional<Time>& since = tries_[pod.uid].blocked_since;
  if (!since) since = now;
  return now +
         std::clamp<Clock::duration>(now - *since, kPreemptionRetry, WaitList::kSchedulersOwnRetry);
}

std::vector<std::shared_ptr<const Pod>> Scheduler::Tick(Time now, size_t most) {
  for (; !holds_.empty() && holds_.front().first + kHoldTime <= now; holds_.pop_front()) {
    const auto found = tries_.find(holds_.front().second);
    // A later attempt may have made a newer hold.
    if (found != tries_.end() && found->second.held_since + kHoldTime <= now) {
      ReleaseHold(found->first);
    }
  }
  AdoptNominees(now);
  preemptions_.Expire(Seconds(now));
  cache_.ExpireUnwatched(now);
  if (std::exchange(has_budget_eased_, false)) waiting_.Hurry(now + kPreemptionRetry);
  return waiting_.TakeDue(ledger_, now, most);
}

int64_t Scheduler::Seconds(Time time) const {
  return std::chrono::floor<std::chrono::seconds>(time - options_.unix_epoch).count();
}

void Scheduler::ReleaseHold(std::string_view uid) {
  const Booking* booking = ledger_.FindBooking(uid);
  if (booking != nullptr && booking->kind == Booking::Kind::kHold) cache_.Release(uid);
}

}  // namespace slicepack
