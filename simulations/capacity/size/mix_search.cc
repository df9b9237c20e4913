#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "model/util/error.h"
#include "simulations/capacity/size/cost_bound.h"
#include "simulations/capacity/size/size.h"
#include "simulations/input/draft.h"

namespace slicepack {
namespace {

using Mix = std::vector<int>;  // Nodes of each type.

// In nodes and pods, summed over the rehearsals. It is a count, so that results do not depend on
// the machine.
constexpr int64_t kSizeEffort = 60'000;
constexpr int64_t kEffortOfStarting = 100;
constexpr int kLeastTrims = 4;
constexpr size_t kMostListedMixes = 20'000;
constexpr double kPriceSlack = 1e-6;

std::vector<const Pod*> ExamplesOf(const PodClasses& classes) {
  std::vector<const Pod*> pods;
  for (const PodClasses::Class& each : classes.all()) pods.push_back(each.example);
  return pods;
}

int SumOf(const std::vector<int>& counts) {
  return std::accumulate(counts.begin(), counts.end(), 0);
}

class MixSearch {
 public:
  MixSearch(Inputs inputs, const Experiment& experiment)
      : inputs_(std::move(inputs)),
        types_(inputs_.node_types),
        experiment_(experiment),
        kept_(inputs_.nodes.size()),
        classes_(ClassesOf(inputs_)),
        bound_(types_, ExamplesOf(classes_)),
        pending_(classes_.all().size()) {
    for (const Node& node : inputs_.nodes) kept_names_.insert(node.name);
    for (const NodeTemplate& type : types_) most_.push_back(type.most);
    for (const InputPod& input_pod : inputs_.input_pods)
      pending_[classes_.IndexOf(input_pod)] += input_pod.node.empty() ? 1 : 0;
    rounds_ = std::clamp<int>(4'000'000 / (1 + pending_.size() * types_.size()), 150, 1000);
  }

  Purchase Run() {
    best_ = Grow(Try(MoreFor(pending_, Mix(types_.size()))));
    floor_ = bound_.RoundUp(bound_.Solve(Placed(best_), most_, rounds_).hourly);
    limit_ = std::max(kSizeEffort, effort_ + kLeastTrims * EffortOf(best_.mix));
    Trim();

    Purchase purchase{
        .counts = best_.mix, .hourly = CostOf(best_.mix), .placed = SumOf(Placed(best_))};
    purchase.lower_bound = bound_.RoundUp(bound_.Solve(Placed(best_), most_, rounds_).hourly);
    ExplainUnplaced(purchase);
    return purchase;
  }

 private:
  struct Trial {
    Mix mix;
    Mix in_use;
    std::vector<int> unplaced;  // By class.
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

  std::vector<int> Placed(const Trial& trial) const {
    std::vector<int> placed = pending_;
    std::ranges::transform(placed, trial.unplaced, placed.begin(), std::minus());
    return placed;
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

  // It stops once more than `most_unplaced` pods are left over.
  Trial Try(const Mix& mix, int most_unplaced = kNoLimit) {
    Stock(mix);
    effort_ += EffortOf(mix);
    Trial trial{mix, Mix(mix.size()), std::vector<int>(pending_.size())};
    Rehearsal rehearsal(inputs_, classes_, experiment_.placing());
    for (const InputPod& input_pod : inputs_.input_pods) {
      if (!input_pod.node.empty() || rehearsal.Submit(input_pod) != nullptr) continue;
      ++trial.unplaced[classes_.IndexOf(input_pod)];
      if (--most_unplaced < 0) break;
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

  // `mix`, with `times` the nodes that the relaxation gives these pods; at least one, if one helps.
  Mix MoreFor(const std::vector<int>& pods, Mix mix, int times = 1) const {
    Mix room = most_;
    for (size_t t = 0; t < mix.size(); ++t) room[t] -= room[t] == kNoLimit ? 0 : mix[t];
    const std::vector<double> nodes = bound_.Solve(pods, room, rounds_ / 2).nodes;
    const int before = SumOf(mix);
    for (size_t t = 0; t < mix.size(); ++t) {
      mix[t] += static_cast<int>(std::min<double>(room[t], std::round(nodes[t] * times)));
    }
    const auto most_wanted = std::ranges::max_element(nodes);
    if (SumOf(mix) == before && *most_wanted > 0) ++mix[most_wanted - nodes.begin()];
    return mix;
  }

  // The policy may give the new nodes to other pods, so later rounds add more at a time.
  Trial Grow(Trial trial) {
    for (int round = 0; SumOf(trial.unplaced) > 0; ++round) {
      const Mix more = MoreFor(trial.unplaced, trial.mix, 1 << std::min(round / 2, 12));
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
    const std::vector<int> placed = Placed(best_);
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
      Trial trial = Try(mix, SumOf(best_.unplaced));
      if (SumOf(trial.unplaced) <= SumOf(best_.unplaced)) {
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

  // Varies the best mix: it takes out up to `step` nodes of one type, and may put in cheaper ones.
  std::vector<Mix> NearMixes(int step) const {
    std::vector<Mix> fewer;
    std::vector<Mix> swapped;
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

  // Tries each unplaced pod on an empty node of each type. If it fits one, maxCount is the cause.
  void ExplainUnplaced(Purchase& purchase) {
    if (SumOf(best_.unplaced) == 0) return;
    Stock(Mix(types_.size(), 1));
    inputs_.nodes.erase(inputs_.nodes.begin(),
                        inputs_.nodes.begin() + static_cast<ptrdiff_t>(kept_));
    ClusterSnapshot samples{.nodes = std::move(inputs_.nodes)};
    Rehearsal rehearsal(samples, classes_, {.policy = "best-fit"});
    std::vector<int> left = best_.unplaced;
    // Of like pods, the last are those left over.
    for (size_t i = inputs_.input_pods.size(); i-- > 0;) {
      const InputPod& input_pod = inputs_.input_pods[i];
      if (!input_pod.node.empty() || left[classes_.IndexOf(input_pod)]-- <= 0) continue;
      CountUnplaced(input_pod,
                    rehearsal.Best(input_pod) == nullptr
                        ? rehearsal.WhyNot(input_pod)
                        : "node(s) of the types that suit it are at maxCount",
                    purchase.unplaced);
    }
  }

  Inputs inputs_;  // Its nodes are the kept ones, and then those of the latest mix.
  const std::vector<NodeTemplate>& types_;
  const Experiment& experiment_;
  const size_t kept_;
  StringSet kept_names_;
  const PodClasses classes_;
  const CostBound bound_;
  std::vector<int> pending_;  // By class.
  Mix most_;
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
