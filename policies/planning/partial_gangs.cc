#include "policies/planning/partial_gangs.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "policies/planning/gang_reason.h"

namespace slicepack {
namespace {

// A gang that is left out may make room for the next, so the first few go one at a time.
constexpr int kGangsLeftOutSingly = 4;

using PendingMembers = std::vector<GangRoll::Member>;

// In the order of the input.
std::vector<PendingMembers> PendingGangs(const ClusterSnapshot& snapshot, GangSources sources) {
  std::vector<PendingMembers> gangs;
  StringMap<size_t> indexes;
  for (const InputPod& input_pod : snapshot.input_pods) {
    if (!input_pod.node.empty() || !sources.Includes(input_pod.pod->gang)) continue;
    const size_t index = indexes.try_emplace(input_pod.pod->GangId(), gangs.size()).first->second;
    if (index == gangs.size()) gangs.emplace_back();
    gangs[index].push_back({input_pod.pod, std::ssize(gangs[index])});
  }
  return gangs;
}

}  // namespace

StringSet FindShortGangs(const ClusterSnapshot& snapshot, GangSources sources) {
  StringMap<int> members;
  for (const InputPod& input_pod : snapshot.input_pods) {
    if (sources.Includes(input_pod.pod->gang)) ++members[input_pod.pod->GangId()];
  }
  StringSet ids;
  for (const InputPod& input_pod : snapshot.input_pods) {
    const Pod& pod = *input_pod.pod;
    if (sources.Includes(pod.gang) && !input_pod.node.empty() && pod.gpu.wants_gpu() &&
        members[pod.GangId()] < pod.gang.size) {
      ids.insert(pod.GangId());
    }
  }
  return ids;
}

LeftOut PlanWithWholeGangs(const ClusterSnapshot& snapshot, GangSources sources,
                           const std::function<StringSet(const LeftOut&)>& plan) {
  LeftOut left_out;
  const auto leave_out = [&](const PendingMembers& members, GangRoll::State state) {
    for (const GangRoll::Member& member : members) left_out[member.pod->uid] = GangReasonOf(state);
  };
  std::vector<PendingMembers> gangs = PendingGangs(snapshot, sources);
  Ledger ledger;
  ledger.ReadGangsFrom(sources);
  if (!gangs.empty()) snapshot.LoadInto(ledger);
  // Each with how many of its members must be placed.
  std::vector<std::pair<PendingMembers, int>> complete;
  for (PendingMembers& members : gangs) {
    const GangRoll roll =
        CallRoll(ledger, members, {}, /*has_succeeded=*/false, GangRoll::kLoneLeaderS);
    if (roll.state == GangRoll::State::kComplete) {
      complete.emplace_back(std::move(members), roll.size - roll.running);
    } else if (roll.state != GangRoll::State::kStarted) {
      leave_out(members, roll.state);
    }
  }
  for (int round = 0;; ++round) {
    const StringSet unplaced = plan(left_out);
    const auto is_placed = [&](const GangRoll::Member& member) {
      return !unplaced.contains(member.pod->uid) && !left_out.contains(member.pod->uid);
    };
    bool is_whole = true;
    for (const auto& [members, needed] : complete) {
      if (std::ranges::none_of(members, is_placed) ||
          std::all_of(members.begin(), members.begin() + needed, is_placed)) {
        continue;
      }
      leave_out(members, GangRoll::State::kComplete);
      is_whole = false;
      if (round < kGangsLeftOutSingly) break;
    }
    // Gangs that are alike could otherwise take the same room in turn, with a round for each.
    if (!is_whole && round >= kGangsLeftOutSingly) {
      for (const auto& [members, needed] : complete) {
        if (std::ranges::none_of(members, is_placed))
          leave_out(members, GangRoll::State::kComplete);
      }
    }
    if (is_whole) return left_out;
  }
}

}  // namespace slicepack
