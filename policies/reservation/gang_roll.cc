#include "policies/reservation/gang_roll.h"

#include <fmt/core.h>

#include <algorithm>

namespace slicepack {
namespace {

bool IsStaying(const Booking& member, const StringSet& doomed) {
  return member.leaves_s == 0 && !doomed.contains(member.pod->uid);
}

std::string FindDisagreement(const std::vector<GangRoll::Member>& members) {
  const Pod& first = *members[0].pod;
  for (const auto& [other, created_s] : members) {
    if (other->gang.size != first.gang.size) {
      return fmt::format("{} has the gang size {}, and {} has {}", first.name, first.gang.size,
                         other->name, other->gang.size);
    }
    if (other->priority != first.priority) {
      return fmt::format("{} has the priority {}, and {} has {}", first.name, first.priority,
                         other->name, other->priority);
    }
  }
  return "";
}

}  // namespace

bool HasGangStarted(const Ledger& ledger, const PodCore& member, const StringSet& doomed) {
  int running = 0;
  return std::ranges::any_of(ledger.BoundMembersOf(member), [&](const Booking* bound) {
    return IsStaying(*bound, doomed) &&
           (bound->pod->gpu.wants_gpu() || ++running >= member.gang.size);
  });
}

GangRoll CallRoll(const Ledger& ledger, std::vector<GangRoll::Member> pending,
                  const StringSet& doomed, bool has_succeeded, int64_t now_s) {
  std::ranges::sort(pending, {}, [](const GangRoll::Member& member) {
    return std::tie(member.created_s, member.pod->name);
  });
  const Pod& first = *pending[0].pod;
  GangRoll roll{.size = first.gang.size,
                .applicant = {.id = first.GangId(), .since_s = pending[0].created_s}};
  for (const Booking* bound : ledger.BoundMembersOf(first)) {
    roll.running += IsStaying(*bound, doomed) ? 1 : 0;
  }
  for (const GangRoll::Member& member : pending) {
    if (roll.present() < roll.size) roll.applicant.pods.push_back(member.pod);
  }
  const bool is_lone_leader = first.gang.source == Gang::Source::kLeaderWorkerSet &&
                              roll.present() == 1 &&
                              now_s >= pending[0].created_s + GangRoll::kLoneLeaderS;
  if (has_succeeded || is_lone_leader || HasGangStarted(ledger, first, doomed)) {
    roll.state = GangRoll::State::kStarted;
  } else if (roll.disagreement = FindDisagreement(pending); !roll.disagreement.empty()) {
    roll.state = GangRoll::State::kDisagrees;
  } else if (roll.present() == roll.size) {
    roll.state = GangRoll::State::kComplete;
  }
  return roll;
}

}  // namespace slicepack
