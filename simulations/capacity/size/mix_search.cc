#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <bitset>
#include <cmath>
#include <map>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>

#include "model/util/error.h"
#include "simulations/capacity/size/cost_bound.h"
#include "simulations/capacity/size/size.h"
#include "simulations/input/draft.h"

namespace slicepack {
namespace {

using Mix = std::vector<int>;  // Nodes of each type.
using TypeSet = std::bitset<kMostNodeTypes>;

// In nodes and pods, summed over the rehearsals. It is a count, so that results do not depend on
// the machine.
constexpr int64_t kSizeEffort = 60'000;
constexpr int64_t kEffortOfStarting = 100;
constexpr int kLeastTrims = 4;
constexpr size_t kMostListedMixes = 20'000;
constexpr double kPriceSlack = 1e-6;

int SumOf(const std::vector<int>& counts) {
  return std::accumulate(counts.begin(), counts.end(), 0);
}

// The sets of several types that have the same GPUs, such as one type's zones. There are none
// unless some pod has a topology spread.
std::vector<std::vector<size_t>> SiblingTypes(const std::vector<NodeTemplate>& types,
                                              const PodClasses& classes) {
  if (classes.peers().scopes.empty()) return {};
  std::map<std::tuple<std::string, size_t, size_t>, std::vector<size_t>> by_gpus;
  for (size_t t = 0; t < types.size(); ++t) {
    const Node& node = types[t].node;
    by_gpus[{node.gpus.empty() ? "" : node.gpus[0].model, node.gpus.size(), node.devices.size()}]
        .push_back(t);
  }
  std::vector<std::vector<size_t>> sets;
  for (auto& [gpus, siblings] : by_gpus) {
    if (siblings.size() > 1) sets.push_back(std::move(siblings));
  }
  return sets;
}

class MixSearch {
 public:
  MixSearch(Inputs inputs, const Experiment& experiment)
      : inputs_(std::move(inputs)),
        types_(inputs_.node_types),
        experiment_(experiment),
        kept_(inputs_.nodes.size()),
        classes_(ClassesOf(inputs_)),
        bound_(types_, classes_),
        siblings_(SiblingTypes(types_, classes_)),
        pending_(classes_.all().size()) {
    for (const Node& node : inputs_.nodes) kept_names_.insert(node.name);
    for (const NodeTemplate& type : types_) {
      most_.push_back(type.most);
      fresh_nodes_.push_back(type.Make(""));
    }
    for (const InputPod& input_pod : inputs_.input_pods)
      pending_[classes_.IndexOf(input_pod)] += input_pod.node.empty() ? 1 : 0;
    rounds_ = std::clamp<int>(4'000'000 / (1 + pending_.size() * types_.size()), 150, 1000);
  }

  Purchase Run() {
    const Mix none(types_.size());
    const Mix start = MoreFor(pending_, TypeSet().set(), none);
    best_ = Grow(Try(start), Growth::kFree);
    // Pods that spread over both zones and hosts jam unless the zones have as many nodes each.
    if (!siblings_.empty()) {
      Trial even = Grow(Try(Evened(start, none)), Growth::kEven);
      if (std::pair(even.leftovers.size(), CostOf(even.in_use)) <
          std::pair(best_.leftovers.size(), CostOf(best_.in_use))) {
        best_ = std::move(even);
      }
    }
    floor_ = bound_.RoundUp(bound_.Solve(best_.placed, most_, rounds_).hourly);
    limit_ = std::max(kSizeEffort, effort_ + kLeastTrims * EffortOf(best_.mix));
    Trim();

    Purchase purchase{
        .counts = best_.mix, .hourly = CostOf(best_.mix), .placed = SumOf(best_.placed)};
    purchase.lower_bound = bound_.RoundUp(bound_.Solve(best_.placed, most_, rounds_).hourly);
    for (const auto& [input_pod, node] : best_.on_kept_nodes) {
      purchase.on_kept_nodes[input_pod->pod->uid] = node;
    }
    ExplainUnplaced(purchase);
    return purchase;
  }

 private:
  enum class Growth { kFree, kEven };
  struct Leftover {
    const InputPod* input_pod = nullptr;
    TypeSet helpful;                  // One more node of these would have taken it.
    Reason by_peers = Reason::kFits;  // Why it may not go to some type that it fits.
  };
  struct Trial {
    Mix mix;
    Mix in_use;
    std::vector<int> placed;  // On the new nodes, by class.
    std::vector<Leftover> leftovers;
    std::vector<std::pair<const InputPod*, std::string>> on_kept_nodes;
  };

  double PriceOf(size_t type) const { return *types_[type].hourly_price; }

  double CostOf(const Mix& mix) const {
    double cost = 0;
    for (size_t t = 0; t < mix.size(); ++t) cost += mix[t] * PriceOf(t);
    return cost;
  }

  int64_t EffortOf(const Mix& mix) const {
    const auto running = std::ssize(inputs_.input_pods) - SumOf(pending_);
    return kEffortOfStarting + SumOf(pending_) + SumOf(mix) +
           (static_cast<int64_t>(kept_) + running) / 4;
  }

  void Stock(const Mix& mix) {
    if (kept_ + SumOf(mix) > input::kMaxNodes) {
      throw Error(fmt::format("the pods need more than {} nodes, the limit", input::kMaxNodes));
    }
    inputs_.nodes.resize(kept_);
    for (size_t t = 0; t < mix.size(); ++t) {
      for (int i = 0; i < mix[t]; ++i) {
        std::string name =
            fmt::format("{}-{:0{}}", types_[t].name, i, std::to_string(mix[t] - 1).size());
        while (kept_names_.contains(name)) name += "-new";
        inputs_.nodes.push_back(types_[t].Make(name));
      }
    }
  }

  // For a pod that has just found no place in the rehearsal.
  Leftover LeftoverOf(const InputPod& input_pod, const Rehearsal& rehearsal) const {
    Leftover leftover{&input_pod};
    for (size_t t = 0; t < types_.size(); ++t) {
      if (!bound_.Fits(t, classes_.IndexOf(input_pod))) continue;
      const auto verdict = rehearsal.peers().Check(classes_.RoleOf(input_pod), fresh_nodes_[t]);
      leftover.helpful[t] = verdict.fits();
      if (!verdict.fits()) leftover.by_peers = verdict.reason;
    }
    return leftover;
  }

  // It stops once more than `most_unplaced` pods are left over.
  Trial Try(const Mix& mix, int most_unplaced = kNoLimit) {
    Stock(mix);
    effort_ += EffortOf(mix);
    Trial trial{mix, Mix(mix.size()), std::vector<int>(pending_.size())};
    Rehearsal rehearsal(inputs_, classes_, experiment_.placing());
    for (const InputPod& input_pod : inputs_.input_pods) {
      if (!input_pod.node.empty()) continue;
      const NodeState* const host = rehearsal.Submit(input_pod);
      if (host == nullptr) {
        trial.leftovers.push_back(LeftoverOf(input_pod, rehearsal));
        if (--most_unplaced < 0) break;
      } else if (kept_names_.contains(host->node.name)) {
        trial.on_kept_nodes.emplace_back(&input_pod, host->node.name);
      } else {
        ++trial.placed[classes_.IndexOf(input_pod)];
      }
    }
    size_t node = kept_;
    for (size_t t = 0; t < mix.size(); ++t) {
      for (int i = 0; i < mix[t]; ++i) {
        trial.in_use[t] +=
            rehearsal.ledger().FindNode(inputs_.nodes[node++].name)->bookings.empty() ? 0 : 1;
      }
    }
    return trial;
  }

  // `mix`, with `times` the nodes of `types` that the relaxation gives these pods; at least one, if
  // one helps.
  Mix MoreFor(const std::vector<int>& pods, TypeSet types, Mix mix, int times = 1) const {
    Mix room(mix.size());
    for (size_t t = 0; t < mix.size(); ++t) {
      if (types[t]) room[t] = most_[t] == kNoLimit ? kNoLimit : most_[t] - mix[t];
    }
    const std::vector<double> nodes = bound_.Solve(pods, room, rounds_ / 2).nodes;
    const int before = SumOf(mix);
    for (size_t t = 0; t < mix.size(); ++t) {
      mix[t] += static_cast<int>(std::min<double>(room[t], std::round(nodes[t] * times)));
    }
    const auto most_wanted = std::ranges::max_element(nodes);
    if (SumOf(mix) == before && *most_wanted > 0) ++mix[most_wanted - nodes.begin()];
    return mix;
  }

  // `mix`, with the nodes of sibling types dealt out evenly among them, but no fewer than `least`.
  Mix Evened(Mix mix, const Mix& least) const {
    for (const std::vector<size_t>& siblings : siblings_) {
      const auto size = static_cast<int>(siblings.size());
      int total = 0;
      for (const size_t t : siblings) total += mix[t];
      for (const size_t t : siblings)
        mix[t] = std::clamp((total + size - 1) / size, least[t], most_[t]);
    }
    return mix;
  }

  // The policy may give the new nodes to other pods, so later rounds add more at a time.
  Trial Grow(Trial trial, Growth growth) {
    for (int round = 0; !trial.leftovers.empty(); ++round) {
      // By class, for each set of types that peers leave open.
      std::map<uint64_t, std::vector<int>> wanted;
      for (const Leftover& leftover : trial.leftovers) {
        const TypeSet open =
            leftover.by_peers == Reason::kFits ? TypeSet().set() : leftover.helpful;
        std::vector<int>& pods =
            wanted.try_emplace(open.to_ullong(), pending_.size()).first->second;
        ++pods[classes_.IndexOf(*leftover.input_pod)];
      }
      Mix more = trial.mix;
      for (const auto& [open, pods] : wanted) {
        more = MoreFor(pods, open, std::move(more), 1 << std::min(round / 2, 12));
      }
      if (growth == Growth::kEven) more = Evened(std::move(more), trial.mix);
      if (more == trial.mix) break;
      trial = Try(more);
    }
    return trial;
  }

  bool MayImprove() const { return effort_ < limit_ && CostOf(best_.mix) > floor_ + kPriceSlack; }

  // Whether it is worth a rehearsal. Fewer nodes than some that failed seldom are.
  bool IsPromising(const Mix& mix) {
    const auto is_more = [&](const Mix& other) {
      return std::ranges::equal(other, mix, std::greater_equal());
    };
    if (CostOf(mix) < floor_ - kPriceSlack || std::ranges::any_of(failed_, is_more)) return false;
    const std::vector<int>& placed = best_.placed;
    for (size_t c = 0; c < placed.size(); ++c) {
      bool fits = placed[c] == 0;
      for (size_t t = 0; t < mix.size(); ++t) fits |= mix[t] > 0 && bound_.Fits(t, c);
      if (!fits) return false;
    }
    effort_ += kEffortOfStarting / 20 + std::ssize(placed) / 2;
    return bound_.Solve(placed, mix, 100).hourly <= CostOf(mix) + kPriceSlack;
  }

  // Returns whether one of `mixes` became the best.
  bool Adopt(const std::vector<Mix>& mixes) {
    for (const Mix& mix : mixes) {
      if (effort_ >= limit_) return false;
      if (!IsPromising(mix)) continue;
      Trial trial = Try(mix, static_cast<int>(best_.leftovers.size()));
      if (trial.leftovers.size() <= best_.leftovers.size()) {
        best_ = std::move(trial);
        return true;
      }
      failed_.push_back(mix);
    }
    return false;
  }

  // Returns how many nodes of `type` can be added to `mix` while it costs less than `cost`.
  int RoomFor(size_t type, const Mix& mix, double cost) const {
    const int most = std::min(most_[type], SumOf(pending_)) - mix[type];
    const double left = cost - CostOf(mix) - kPriceSlack;
    return static_cast<int>(std::max(0.0, std::min<double>(most, left / (PriceOf(type) + 1e-12))));
  }

  // Varies the best mix: it takes out up to `step` nodes of one type and may put in cheaper ones,
  // or takes as many out of each of some siblings.
  std::vector<Mix> NearMixes(int step) const {
    std::vector<Mix> fewer;
    std::vector<Mix> swapped;
    for (const std::vector<size_t>& siblings : siblings_) {
      Mix mix = best_.mix;
      for (const size_t t : siblings) mix[t] -= std::min(step, mix[t]);
      if (CostOf(mix) < CostOf(best_.mix) - kPriceSlack) fewer.push_back(std::move(mix));
    }
    for (size_t out = 0; out < types_.size(); ++out) {
      if (best_.mix[out] == 0 || PriceOf(out) == 0) continue;
      Mix mix = best_.mix;
      mix[out] -= std::min(step, mix[out]);
      fewer.push_back(mix);
      // A large swap should save enough to be worth its rehearsal.
      const double cost = std::lerp(CostOf(mix), CostOf(best_.mix), step > 4 ? 0.8 : 1.0);
      for (size_t in = 0; in < types_.size(); ++in) {
        if (const int more = RoomFor(in, mix, cost); more > 0 && in != out)
          swapped.emplace_back(mix)[in] += more;
      }
    }
    fewer.insert(fewer.end(), swapped.begin(), swapped.end());
    return fewer;
  }

  // Adds the mixes that are cheaper than the best, and would not be with one more node.
  void ListFullMixes(size_t type, Mix& mix, std::vector<Mix>& mixes, size_t& visited) const {
    const double cost = CostOf(best_.mix);
    if (type == types_.size()) {
      ++visited;
      for (size_t t = 0; t < types_.size(); ++t) {
        if (RoomFor(t, mix, cost) > 0) return;
      }
      return mixes.push_back(mix);
    }
    const int most = RoomFor(type, mix, cost);
    const int least = type + 1 == types_.size() ? most : 0;
    for (mix[type] = most; mix[type] >= least && visited <= kMostListedMixes; --mix[type]) {
      ListFullMixes(type + 1, mix, mixes, visited);
    }
    mix[type] = 0;
  }

  // Returns the mixes of ListFullMixes, the nearest to the best first, or none if there are too
  // many.
  std::vector<Mix> FullMixes() const {
    std::vector<Mix> mixes;
    Mix mix(types_.size());
    size_t visited = 0;
    ListFullMixes(0, mix, mixes, visited);
    if (visited > kMostListedMixes) return {};
    std::ranges::stable_sort(mixes, {}, [&](const Mix& other) {
      double distance = 0;
      for (size_t t = 0; t < other.size(); ++t)
        distance += std::abs(other[t] - best_.mix[t]) * PriceOf(t);
      return distance;
    });
    return mixes;
  }

  void Trim() {
    const auto drop_idle = [&] { return best_.in_use != best_.mix && Adopt({best_.in_use}); };
    int step = static_cast<int>(std::bit_floor(std::max(1U, SumOf(best_.mix) / 32U)));
    while (drop_idle() || MayImprove()) {
      if (!MayImprove() || Adopt(NearMixes(step))) continue;
      if (step == 1 && !Adopt(FullMixes())) return;
      step = std::max(1, step / 2);
    }
  }

  // `samples` has an empty node of each type.
  std::string WhyLeft(const Leftover& leftover, Rehearsal& samples) const {
    if (leftover.helpful.none()) {
      return leftover.by_peers == Reason::kFits
                 ? samples.WhyNot(*leftover.input_pod)
                 : Describe({leftover.by_peers}, *leftover.input_pod->pod);
    }
    for (size_t t = 0; t < types_.size(); ++t) {
      if (leftover.helpful[t] && best_.mix[t] < most_[t]) {
        return "no mix was found that has room for it and for the pods that are placed";
      }
    }
    return "node(s) of the types that suit it are at maxCount";
  }

  void ExplainUnplaced(Purchase& purchase) {
    if (best_.leftovers.empty()) return;
    Stock(Mix(types_.size(), 1));
    inputs_.nodes.erase(inputs_.nodes.begin(),
                        inputs_.nodes.begin() + static_cast<ptrdiff_t>(kept_));
    const ClusterSnapshot samples{.nodes = std::move(inputs_.nodes)};
    Rehearsal rehearsal(samples, classes_, {.policy = "best-fit"});
    std::for_each(best_.leftovers.rbegin(), best_.leftovers.rend(), [&](const auto& left) {
      CountUnplaced(*left.input_pod, WhyLeft(left, rehearsal), purchase.unplaced);
      purchase.unplaced_uids.insert(left.input_pod->pod->uid);
    });
  }

  Inputs inputs_;  // Its nodes are the kept ones, and then those of the latest mix.
  const std::vector<NodeTemplate>& types_;
  const Experiment& experiment_;
  const size_t kept_;
  StringSet kept_names_;
  const PodClasses classes_;
  const CostBound bound_;
  const std::vector<std::vector<size_t>> siblings_;
  std::vector<int> pending_;  // By class.
  Mix most_;
  std::vector<Node> fresh_nodes_;  // By type, with a host name that no other node has.
  int rounds_ = 0;

  Trial best_;
  double floor_ = 0;
  std::vector<Mix> failed_;
  int64_t effort_ = 0;
  int64_t limit_ = 0;
};

}  // namespace

Purchase FindCheapestMix(Inputs inputs, const Experiment& experiment) {
  return MixSearch(std::move(inputs), experiment).Run();
}

}  // namespace slicepack
