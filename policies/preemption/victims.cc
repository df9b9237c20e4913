// The search on one node. It asks the fit code which pods rule a device out by their mere presence,
// and leaves the amounts to policies/preemption/cover.h.
#include "policies/preemption/victims.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "policies/fit/fit.h"

namespace slicepack {
namespace {

// Beyond this many ways to choose a pod's devices, those that are cheapest to free alone are taken.
constexpr double kMostDeviceSets = 256;

bool IsAmong(const StringSet* uids, const PodCore& pod) {
  return uids != nullptr && uids->contains(pod.uid);
}

Harm HarmOfEvicting(const Booking& booking) {
  return {booking.pod->priority, 1, -booking.started_s};
}

class VictimSearch {
 public:
  VictimSearch(const NodeState& state, const Pod& pod, const VictimRules& rules)
      : node_(state.node),
        pod_(pod),
        rules_(rules),
        result_{.node = &state, .after = state.UnheldUsageFor(pod)} {}

  std::optional<Preemption> Run(std::span<const Booking* const> given) {
    if (!SortPods(given)) return std::nullopt;
    if (!Fits(result_.after)) {
      Usage emptied = result_.after;
      for (const Candidate& candidate : candidates_) emptied.Remove(node_, *candidate.booking);
      if (!Fits(emptied)) return std::nullopt;
      FindBlockers(emptied);
      pod_.gpu.is_pinned() ? TryDeviceSets(emptied) : Try({});
      if (!best_) return std::nullopt;
      for (const int i : best_->second) Evict(*candidates_[i].booking);
    }
    std::ranges::stable_sort(result_.victims, std::greater(),
                             [](const Booking* one) { return one->pod->priority; });
    return std::move(result_);
  }

 private:
  struct Candidate {
    const Booking* booking = nullptr;
    int budget = -1;
    std::vector<DeviceLoad> loads;
    std::vector<int> blocks;  // The devices that it rules out; any at all, for a pod not pinned.
  };
  using Solution = std::pair<Harm, std::vector<int>>;

  bool Fits(const Usage& usage) const {
    return CheckGpuFit(node_, usage, pod_).fits() &&
           (!rules_.checks_host || HasHostRoom(node_, usage, pod_));
  }

  void Evict(const Booking& booking) {
    result_.victims.push_back(&booking);
    result_.harm.Add(HarmOfEvicting(booking));
    result_.after.Remove(node_, booking);
  }

  // A pod that is due by then is worth waiting for: no other here could be made to stop much
  // sooner.
  int64_t LongestWait() const {
    int64_t quickest_s = std::numeric_limits<int32_t>::max();
    for (const Tenancy& tenant : result_.node->tenancies) {
      if (MayDisplace(pod_, tenant.priority) && tenant.booking->leaves_s == 0) {
        quickest_s = std::min<int64_t>(quickest_s, tenant.booking->pod->grace_s);
      }
    }
    return rules_.now_s + std::max(VictimRules::kAlwaysWaitS, quickest_s);
  }

  // Empty if the pod may not be evicted; else the index of its budget, or -1.
  std::optional<int> Admit(const Booking& booking) {
    const PodCore& victim = *booking.pod;
    if (!MayDisplace(pod_, victim.priority) || !MayEvict(victim, EvictionCause::kPreemption) ||
        IsAmong(rules_.spared, victim)) {
      return std::nullopt;
    }
    const auto selects = [&](const std::vector<Requirement>& selector) {
      return MatchesAll(selector, victim.labels.Unpack());
    };
    if (std::ranges::any_of(pod_.companions, selects)) return std::nullopt;
    const BudgetCountdown::Allowance allowance = rules_.budgets.AllowanceOf(victim);
    if (allowance.budget == nullptr) return -1;
    if (allowance.left <= 0) return std::nullopt;
    const auto index = std::ranges::find(budgets_, allowance.budget) - budgets_.begin();
    if (index == std::ssize(budgets_)) {
      budgets_.push_back(allowance.budget);
      allowed_.push_back(allowance.left);
    }
    return static_cast<int>(index);
  }

  // Returns false if a given victim is protected, or if pods seem unable to stop on this node.
  bool SortPods(std::span<const Booking* const> given) {
    for (const Booking* booking : result_.node->bookings) {
      if (!booking->is_firm()) continue;
      const bool is_deleted = booking->leaves_s != 0;
      if (is_deleted && booking->pod->gpu.wants_gpu() &&
          booking->leaves_s < rules_.now_s - VictimRules::kOverdueS)
        return false;
      if (std::ranges::count(given, booking) > 0) {
        const std::optional<int> budget = is_deleted ? -1 : Admit(*booking);
        if (!budget || (*budget >= 0 && --allowed_[*budget] < 0)) return false;
        Evict(*booking);
      } else if (IsAmong(rules_.doomed, *booking->pod) ||
                 (is_deleted && booking->leaves_s <= LongestWait())) {
        result_.leaving.push_back(booking);
        result_.after.Remove(node_, *booking);
      } else if (!is_deleted &&
                 (rules_.checks_host || booking->is_pinned() || booking->pod->gpu.is_plugin())) {
        if (const auto budget = Admit(*booking)) {
          candidates_.push_back({booking, *budget, CertainLoads(node_, *booking)});
        }
      }
    }
    return true;
  }

  void FindBlockers(Usage& emptied) {
    const auto is_blocked = [](Reason reason) {
      return TraitsOf(reason).hindrance == Hindrance::kOccupied;
    };
    for (Candidate& candidate : candidates_) {
      // A pod of the same kind, of no group and on known cards, only takes room.
      if (pod_.gpu.is_pinned() && candidate.booking->is_pinned() && pod_.gpu.separate.empty() &&
          !IsUnlocated(node_, *candidate.booking)) {
        continue;
      }
      emptied.Add(node_, *candidate.booking);
      if (pod_.gpu.is_pinned()) {
        for (int device = 0; device < std::ssize(node_.devices); ++device) {
          if (is_blocked(CheckDevice(node_, emptied, pod_, device)))
            candidate.blocks.push_back(device);
        }
      } else if (!CheckGpuFit(node_, emptied, pod_).fits()) {
        candidate.blocks = {-1};
      }
      emptied.Remove(node_, *candidate.booking);
    }
  }

  void TryDeviceSets(const Usage& emptied) {
    std::vector<int> devices;
    for (int device = 0; device < std::ssize(node_.devices); ++device) {
      if (CheckDevice(node_, emptied, pod_, device) == Reason::kFits) devices.push_back(device);
    }
    if (pod_.gpu.count == 1) {
      for (const int device : devices) Try({device});
      return;
    }
    for (const auto& [least, target] : DeviceSets(devices)) {
      if (best_ && !(least < best_->first)) return;
      Try(target);
    }
  }

  // The ways to choose the pod's devices, each after a lower bound on its harm, the least first.
  std::vector<Solution> DeviceSets(std::vector<int> devices) {
    const int count = pod_.gpu.count;
    std::vector<Harm> alone(node_.devices.size());
    const auto solve_each = [&](int64_t free_priority) {
      std::erase_if(devices, [&](int device) {
        const std::optional<Solution> solution = Solve({device}, free_priority);
        if (solution) alone[device] = solution->first;
        return !solution;
      });
      std::ranges::stable_sort(devices, [&](int a, int b) { return alone[a] < alone[b]; });
      return std::ssize(devices) >= count;
    };
    if (!solve_each(Harm().top_priority)) return {};
    // Every set reaches this priority, so pods up to it are all the same.
    const int64_t top = alone[devices[count - 1]].top_priority;
    if (!solve_each(top)) return {};
    double ways = 1;
    for (int i = 0; i < count; ++i) ways *= static_cast<double>(std::ssize(devices) - i) / (i + 1);
    if (ways > kMostDeviceSets) devices.resize(count);

    const bool adds_up =
        !rules_.checks_host && std::ranges::all_of(candidates_, [](const Candidate& one) {
          return one.loads.size() == 1 && one.blocks.empty();
        });
    std::vector<Solution> sets;
    std::vector<char> chosen(devices.size());
    std::fill_n(chosen.begin(), count, 1);
    do {
      auto& [least, target] = sets.emplace_back();
      Harm sum;
      for (size_t i = 0; i < devices.size(); ++i) {
        if (chosen[i] == 0) continue;
        target.push_back(devices[i]);
        least = std::max(least, alone[devices[i]]);
        sum.Add(alone[devices[i]]);
      }
      if (adds_up && sum.top_priority == top) least = sum;
    } while (std::prev_permutation(chosen.begin(), chosen.end()));
    std::ranges::stable_sort(
        sets, [](const Solution& a, const Solution& b) { return a.first < b.first; });
    return sets;
  }

  void Try(const std::vector<int>& devices) {
    std::optional<Solution> solution = Solve(devices);
    if (solution && (!best_ || solution->first < best_->first) && MakesRoom(solution->second)) {
      best_ = std::move(solution);
    }
  }

  // The search works on a summary of the node, so the fit code has the last word on each set.
  bool MakesRoom(const std::vector<int>& victims) const {
    Usage after = result_.after;
    for (const int i : victims) after.Remove(node_, *candidates_[i].booking);
    return Fits(after);
  }

  // Priorities below `free_priority` count as that.
  std::optional<Solution> Solve(const std::vector<int>& devices,
                                int64_t free_priority = Harm().top_priority) {
    cover_ = {.allowed = allowed_};
    for (const Candidate& candidate : candidates_) {
      const bool blocks = devices.empty() ? !candidate.blocks.empty()
                                          : std::ranges::find_first_of(candidate.blocks, devices) !=
                                                candidate.blocks.end();
      Harm harm = HarmOfEvicting(*candidate.booking);
      harm.top_priority = std::max(harm.top_priority, free_priority);
      cover_.items.push_back({harm, candidate.budget, blocks});
    }
    // The loads that a pool's plugin pods are presumed to have go with them, and do not add up.
    Usage usage = result_.after;
    for (size_t i = 0; i < candidates_.size(); ++i) {
      if (cover_.items[i].is_forced) usage.Remove(node_, *candidates_[i].booking);
    }
    for (const int device : devices)
      NeedRoom(usage, device, pod_.gpu.PinnedLoad(node_.devices[device]));
    for (const PluginRequest& request : pod_.gpu.plugin) NeedUnits(usage, request);
    if (rules_.checks_host) NeedHost(usage);

    std::optional<std::vector<int>> chosen = SolveCover(cover_);
    if (!chosen) return std::nullopt;
    Harm harm;
    for (const int i : *chosen) harm.Add(cover_.items[i].harm);
    return Solution(harm, std::move(*chosen));
  }

  template <typename Gives>
  void Need(int64_t amount, const Gives& gives) {
    if (amount <= 0) return;
    cover_.needs.push_back(amount);
    for (size_t i = 0; i < candidates_.size(); ++i) {
      cover_.items[i].gives.push_back(cover_.items[i].is_forced ? 0 : gives(candidates_[i]));
    }
  }

  void NeedRoom(const Usage& usage, int device, const Load& load) {
    const Load lack = Shortfall(node_, usage, pod_, device, load);
    const auto need = [&](auto Load::*amount) {
      Need(lack.*amount, [&](const Candidate& candidate) -> int64_t {
        const auto device_load = std::ranges::find(candidate.loads, device, &DeviceLoad::device);
        return device_load == candidate.loads.end() ? 0 : device_load->load.*amount;
      });
    };
    need(&Load::milli);
    need(&Load::memory_mib);
    need(&Load::clients);
  }

  void NeedUnits(const Usage& usage, const PluginRequest& request) {
    const int index = node_.FindPool(request.resource);
    Need(UnitShortfall(node_, usage, pod_, index, request.units), [&](const Candidate& candidate) {
      const std::vector<PluginRequest>& held = candidate.booking->pod->gpu.plugin;
      const auto same = std::ranges::find(held, request.resource, &PluginRequest::resource);
      return same == held.end() ? 0 : same->units;
    });
    if (const Pool& pool = node_.pools[index]; pool.is_certain()) {
      const int device = pool.devices[0];
      NeedRoom(usage, device, pod_.gpu.PluginLoad(node_.devices[device], pool, request.units));
    }
  }

  void NeedHost(const Usage& usage) {
    const auto need = [&](const auto& amount_in) {
      const int64_t wanted = std::invoke(amount_in, pod_.resources);
      if (wanted == 0 || wanted > std::invoke(amount_in, node_.allocatable)) return;
      Need(
          std::invoke(amount_in, usage.host()) + wanted - std::invoke(amount_in, node_.allocatable),
          [&](const Candidate& candidate) {
            return std::invoke(amount_in, candidate.booking->pod->resources);
          });
    };
    need(&Resources::cpu_milli);
    need(&Resources::memory_bytes);
    need(&Resources::pods);
    for (const auto& entry : pod_.resources.other) {
      need([&](const Resources& resources) { return resources.Other(entry.first); });
    }
  }

  const Node& node_;
  const Pod& pod_;
  const VictimRules& rules_;
  Preemption result_;
  std::vector<Candidate> candidates_;
  std::vector<const DisruptionBudget*> budgets_;
  std::vector<int> allowed_;
  Cover cover_;
  std::optional<Solution> best_;
};

}  // namespace

std::optional<Preemption> FindVictims(const NodeState& state, const Pod& pod,
                                      const VictimRules& rules,
                                      std::span<const Booking* const> given) {
  if (!pod.may_preempt) return std::nullopt;
  return VictimSearch(state, pod, rules).Run(given);
}

}  // namespace slicepack
