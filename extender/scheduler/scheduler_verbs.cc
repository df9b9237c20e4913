// The Scheduler's answers to filter, prioritize, preempt and bind.
#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <limits>

#include "extender/scheduler/scheduler.h"
#include "model/util/error.h"
#include "model/util/text.h"
#include "policies/fit/fit.h"
#include "policies/scoring/placer.h"
#include "policies/scoring/ranking.h"

namespace slicepack {
namespace {

Fit Check(const NodeState* state, const Pod& pod) {
  if (!pod.concerns_gpus()) {
    const bool is_kept = state != nullptr && state->reserved > 0 &&
                         CheckGpuFit(*state, pod).reason == Reason::kRoomKept;
    return is_kept ? Fit{Reason::kRoomKept} : Fit{};
  }
  if (state == nullptr) return {Reason::kUnknownNode};
  const Fit fit = CheckGpuFit(*state, pod);
  return fit.reason == Reason::kNoGpus && MayBeServedByDra(*state, pod) ? Fit{} : fit;
}

// Whether filter would refuse the pod for a reservation's sake even after these evictions.
bool StaysKept(const Ledger& ledger, const VictimList& list, const Pod& pod) {
  const NodeState* state = ledger.FindNode(list.first);
  if (state == nullptr || !state->KeepsRoomFrom(pod)) return false;
  const StringSet victims(list.second.begin(), list.second.end());
  return !HasHostRoom(state->node, OnceTheyHaveLeft(*state, pod, victims).after, pod);
}

bool HaveSameWords(const Fit& a, const Fit& b) {
  return a.reason == b.reason && a.pinning == b.pinning &&
         (a.taint == nullptr || a.taint->key == b.taint->key);
}

// The nodes of one call, to be read in order. A pass over thousands of them waits mostly for
// memory, so each is fetched a few turns ahead: first its entry, and then what that points to.
class OfferedNodes {
 public:
  OfferedNodes(const Ledger& ledger, std::span<const std::string_view> names) {
    states_.reserve(names.size());
    for (const std::string_view name : names) states_.push_back(ledger.FindNode(name));
  }

  // Null if it is unknown.
  const NodeState* Read(size_t i) const {
    constexpr size_t kCacheLine = 64;
    constexpr size_t kAhead = 4;
    if (const NodeState* far = At(i + 2 * kAhead)) {
      for (size_t offset = 0; offset < sizeof(NodeState); offset += kCacheLine) {
        __builtin_prefetch(reinterpret_cast<const char*>(far) + offset);
      }
    }
    if (const NodeState* near = At(i + kAhead); near != nullptr && !near->node.devices.empty()) {
      const Node& node = near->node;
      for (const void* address : std::initializer_list<const void*>{
               &node.devices[0].gpu, &node.devices[0].fingerprint, &node.gpus[0].healthy,
               &node.pools[0].devices, near->usage.pools().data(), &near->usage.devices().front(),
               &near->usage.devices()[node.devices.size() / 2], &near->usage.devices().back()}) {
        __builtin_prefetch(address);
      }
    }
    return states_[i];
  }

 private:
  const NodeState* At(size_t i) const { return i < states_.size() ? states_[i] : nullptr; }

  std::vector<const NodeState*> states_;
};

}  // namespace

void Scheduler::RequireMayDecide(const PodObject& object) const {
  if (!cache_.IsOurs(*object.pod)) return;
  if (!IsCaughtUp()) throw Error("slicepack is catching up with the API server");
  // A takeover would not fence its Binding.
  if (!Serves(object)) {
    throw Error(
        fmt::format("slicepack's --served-schedulers does not list {}", Quoted(object.scheduler)));
  }
}

const std::shared_ptr<const Pod>& Scheduler::BeginAttempt(const PodObject& object, Time now) {
  cache_.NoteRevision(object.revision);
  RequireMayDecide(object);
  cache_.Introduce(object, now);
  AdoptNominees(now);
  const ClusterCache::Unbound* unbound = cache_.FindUnbound(object.pod->uid);
  if (unbound == nullptr) {
    throw Error(fmt::format("pod {} is already bound, or an earlier Binding may still land",
                            object.pod->FullName()));
  }
  waiting_.Remove(object.pod->uid);
  ReleaseHold(object.pod->uid);
  return unbound->object.pod;
}

Verdicts Scheduler::Filter(const PodObject& object, std::span<const std::string_view> nodes,
                           Time now) {
  const std::shared_ptr<const Pod>& pod = BeginAttempt(object, now);
  // A nominated pod is first offered that node alone and then, if it does not fit there, all that
  // would do, which may be the same one.
  bool& was_probed = tries_[pod->uid].was_probed;
  const bool is_probe = !was_probed && nodes.size() == 1 && nodes[0] == object.nominated_node;
  was_probed = is_probe;
  if (gangs_.HoldsBack(*pod)) {
    NoteOffer(object, nodes, is_probe);
    gangs_.NoteHeldBack(*pod);
    return {std::vector<int>(nodes.size()), {{Describe({Reason::kAwaitingGang}, *pod), false}}};
  }
  Verdicts verdicts;
  verdicts.by_node.reserve(nodes.size());
  std::vector<Fit> distinct;
  const OfferedNodes offered(ledger_, nodes);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const NodeState* state = offered.Read(i);
    const Fit fit = Check(state, *pod);
    if (fit.fits()) {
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
  KeepToReservedNode(*pod, nodes, is_probe, verdicts);
  const auto passed = std::ranges::count(verdicts.by_node, Verdicts::kFits);
  was_probed = is_probe && passed == 0;
  if (passed == 0) Refuse(object, nodes, is_probe, now, verdicts);
  // With one node left, kube-scheduler skips prioritize.
  if (passed == 1) {
    const auto only =
        std::ranges::find(verdicts.by_node, Verdicts::kFits) - verdicts.by_node.begin();
    if (const NodeState* state = offered.Read(only)) Contain(*pod, [&] { Hold(pod, *state, now); });
  }
  return verdicts;
}

void Scheduler::NoteOffer(const PodObject& object, std::span<const std::string_view> nodes,
                          bool is_partial) {
  if (is_partial ? offers_.Add(object, nodes) : offers_.Replace(object, nodes)) ++changes_;
}

// If that node will not do after all, any other is better than a gang that is partly bound.
void Scheduler::KeepToReservedNode(const Pod& pod, std::span<const std::string_view> nodes,
                                   bool is_probe, Verdicts& verdicts) const {
  const Reservation* own = reservations_.OfPod(pod.uid);
  if (own == nullptr || own->cause != ReservationCause::kRelease) return;
  const size_t index = std::ranges::find(nodes, *reservations_.NodeOf(pod.uid)) - nodes.begin();
  if (index == nodes.size() ? !is_probe : verdicts.by_node[index] != Verdicts::kFits) return;
  verdicts.refusals = {{"node(s) were not the one kept for this member of a gang", false}};
  for (size_t i = 0; i < nodes.size(); ++i) verdicts.by_node[i] = i == index ? Verdicts::kFits : 0;
}

void Scheduler::Refuse(const PodObject& offered_pod, std::span<const std::string_view> nodes,
                       bool is_probe, Time now, Verdicts& verdicts) {
  const PodObject& object = cache_.FindUnbound(offered_pod.pod->uid)->object;
  const std::shared_ptr<const Pod>& pod = object.pod;
  NoteOffer(object, nodes, is_probe);
  reservations_.NoteRefused(pod->uid);
  auto result = Preemptions::Result::kHopeless;
  if (options_.evicts && pod->may_preempt && pod->gpu.wants_gpu()) {
    std::vector<const NodeState*> resolvable;
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (verdicts.refusals[verdicts.by_node[i]].resolvable)
        resolvable.push_back(ledger_.FindNode(nodes[i]));
    }
    result = Preemptions::Result::kLater;
    if (!is_probe) {
      LiveSite site = MakeSite();
      Contain(*pod, [&] { result = preemptions_.Attempt(site, object, resolvable, Seconds(now)); });
    }
  }
  waiting_.Add(pod, result == Preemptions::Result::kLater ? NextRetry(*pod, now) : Time::max());
  const std::string* reserved = reservations_.NodeOf(pod->uid);
  const auto offered = reserved == nullptr ? nodes.end() : std::ranges::find(nodes, *reserved);
  if (offered == nodes.end()) return;
  const ReservationCause cause = reservations_.OfPod(pod->uid)->cause;
  if (cause == ReservationCause::kRelease) return;
  const Fit fit{cause == ReservationCause::kLongWait ? Reason::kAwaitingRoom
                                                     : Reason::kAwaitingVictims};
  verdicts.by_node[offered - nodes.begin()] = static_cast<int>(verdicts.refusals.size());
  verdicts.refusals.push_back({Describe(fit, *pod), true});
}

std::vector<VictimList> Scheduler::Preempt(const PodObject& object, std::vector<VictimList> offered,
                                           Time now) {
  if (!object.pod->concerns_gpus() && !gangs_.HoldsBack(*object.pod)) {
    std::erase_if(offered, [&](const VictimList& list) {
      return list.second.empty() || StaysKept(ledger_, list, *object.pod);
    });
    return offered;
  }
  const std::shared_ptr<const Pod>& pod = BeginAttempt(object, now);
  std::vector<std::string_view> nodes;
  nodes.reserve(offered.size());
  for (const VictimList& list : offered) nodes.emplace_back(list.first);
  NoteOffer(object, nodes, /*is_partial=*/true);
  // No member's victims go before the whole gang has room.
  if (gangs_.HoldsBack(*pod)) {
    gangs_.NoteHeldBack(*pod);
    return {};
  }
  reservations_.NoteRefused(pod->uid);
  LiveSite site = MakeSite();
  std::vector<VictimList> answer = preemptions_.Review(site, cache_.FindUnbound(pod->uid)->object,
                                                       offered, options_.evicts, Seconds(now));
  const bool is_nominated = preemptions_.IsNominated(*pod);
  std::ranges::copy_if(offered, std::back_inserter(answer), [&](const VictimList& list) {
    const NodeState* state = ledger_.FindNode(list.first);
    return !is_nominated && !list.second.empty() && state != nullptr &&
           MayBeServedByDra(*state, *pod);
  });
  waiting_.Add(pod, is_nominated ? Time::max() : NextRetry(*pod, now));
  return answer;
}

std::vector<int> Scheduler::Prioritize(const PodObject& object,
                                       std::span<const std::string_view> nodes, Time now) {
  const std::shared_ptr<const Pod>& pod = BeginAttempt(object, now);
  Placer placer(*scorer_, *pod);
  std::vector<double> costs(nodes.size(), std::numeric_limits<double>::infinity());
  size_t winner = nodes.size();
  const std::string* nominated = reservations_.NodeOf(pod->uid);
  Usage scratch;
  const OfferedNodes offered(ledger_, nodes);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const NodeState* state = offered.Read(i);
    if (state == nullptr || !Check(state, *pod).fits()) continue;
    if (nominated != nullptr && *nominated == nodes[i]) {
      costs[i] = std::numeric_limits<double>::lowest();
    } else if (MayBeServedByDra(*state, *pod)) {
      costs[i] = std::numeric_limits<double>::max();
    } else if (!Contain(*pod, [&] {
                 costs[i] = placer.Place(state->node, state->UsageFor(*pod, scratch)).cost;
               })) {
      continue;
    }
    if (winner == nodes.size() ||
        Standing{costs[i], nodes[i]} < Standing{costs[winner], nodes[winner]}) {
      winner = i;
    }
  }
  if (winner < nodes.size()) Hold(pod, *ledger_.FindNode(nodes[winner]), now);
  return ScoresByRank(costs, winner);
}

void Scheduler::Hold(const std::shared_ptr<const Pod>& pod, const NodeState& state, Time now) {
  if (reservations_.NodeOf(pod->uid) != nullptr || MayBeServedByDra(state, *pod)) return;
  Placer placer(*scorer_, *pod);
  Usage scratch;
  ledger_.Book(MakeBooking(pod, state.node,
                           placer.Place(state.node, state.UsageFor(*pod, scratch)).loads,
                           Booking::Kind::kHold));
  tries_[pod->uid].held_since = now;
  holds_.emplace_back(now, pod->uid);
}

BindTicket Scheduler::Reserve(const std::string& uid, const std::string& node) {
  const ClusterCache::Unbound* unbound = cache_.FindUnbound(uid);
  if (unbound == nullptr) {
    throw Error("the pod is gone or already bound, or an earlier Binding may still land");
  }
  const PodObject& object = unbound->object;
  const std::shared_ptr<const Pod>& pod = object.pod;
  RequireMayDecide(object);
  if (gangs_.HoldsBack(*pod)) throw Error(Describe({Reason::kAwaitingGang}, *pod));
  waiting_.Remove(uid);
  ReleaseHold(uid);

  Booking booking{.pod = pod, .node = node};
  BindTicket ticket{pod, object.revision};
  const NodeState* state = ledger_.FindNode(node);
  if (pod->concerns_gpus() && state == nullptr) throw Error(Describe({Reason::kUnknownNode}, *pod));
  if (state != nullptr && state->KeepsRoomFrom(*pod) &&
      !HasHostRoom(state->node, state->UnheldUsageFor(*pod), *pod)) {
    throw Error(Describe({Reason::kRoomKept}, *pod));
  }
  if (pod->concerns_gpus() && !MayBeServedByDra(*state, *pod)) {
    // Other pods' holds are respected if they can be, and overridden if not.
    Usage scratch;
    const Usage usage = CheckGpuFit(*state, *pod).fits() ? state->UsageFor(*pod, scratch)
                                                         : state->UnheldUsageFor(*pod);
    if (const Fit fit = CheckGpuFit(state->node, usage, *pod); !fit.fits()) {
      throw Error(Describe(fit, *pod));
    }
    booking = MakeBooking(pod, state->node, Placer(*scorer_, *pod).Place(state->node, usage).loads);
    ticket.handover =
        PrepareHandover(state->node, *pod, booking.grants, object.receiver, cache_.runtime_signs());
  }
  booking.started_s = Seconds(unbound->last_offered);
  if (pod->gpu.wants_gpu() || object.has_allocation) ticket.grants = booking.grants;
  cache_.Assume(std::move(booking));
  return ticket;
}

void Scheduler::Unreserve(const std::string& uid) {
  if (!cache_.Forget(uid)) return;
  ++changes_;
  reservations_.Reinstate(uid);
}

}  // namespace slicepack
