#include "simulations/capacity/size/cost_bound.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "policies/explain/refusals.h"

namespace slicepack {

class CostBound::Ascent {
 public:
  Ascent(const std::vector<Type>& types, std::span<const int> counts, std::span<const int> most)
      : counts_(counts), least_(counts.size()), total_weight_(counts.size()) {
    for (size_t t = 0; t < types.size(); ++t) {
      const size_t rows = types[t].rows.size();
      mean_price_ += types[t].price / static_cast<double>(types.size());
      splits_.push_back({.type = &types[t],
                         .most = most[t],
                         .parts = std::vector(rows, 1 / static_cast<double>(rows)),
                         .mean_loads = std::vector<double>(rows)});
    }
    if (mean_price_ == 0) mean_price_ = 1;
  }

  Result Run(int rounds) {
    Result result;
    for (int round = 0; round < rounds; ++round) {
      result.hourly = std::max(result.hourly, Charge());
      const double done = (round + 1.0) / rounds;
      Spread(0.1 * std::pow(0.05, done));
      for (Split& split : splits_) Step(split, std::pow(0.1, done), 3.0 / (round + 3));
    }
    for (const Split& split : splits_) result.nodes.push_back(std::ranges::max(split.mean_loads));
    return result;
  }

 private:
  struct Split {
    const Type* type = nullptr;
    int most = 0;
    std::vector<double> parts;  // Of the price, by row.
    double surcharge = 0;       // On the price, for wanting more than `most`.
    std::vector<double> mean_loads;
    std::vector<double> owed;     // By each of the type's classes.
    std::vector<double> weights;  // How much each of those classes leans to this type.
  };

  // Returns the bound that the present splits give.
  double Charge() {
    std::ranges::fill(least_, HUGE_VAL);
    double bound = 0;
    for (Split& split : splits_) {
      const Type& type = *split.type;
      split.owed.assign(split.most == 0 ? 0 : type.classes.size(), 0);
      for (size_t r = 0; r < type.rows.size(); ++r) {
        const double rate = split.parts[r] * (type.price + split.surcharge);
        for (size_t i = 0; i < split.owed.size(); ++i) split.owed[i] += rate * type.rows[r][i];
      }
      for (size_t i = 0; i < split.owed.size(); ++i) {
        least_[type.classes[i]] = std::min(least_[type.classes[i]], split.owed[i]);
      }
      bound -= split.surcharge * split.most;
    }
    for (size_t c = 0; c < counts_.size(); ++c) {
      if (least_[c] < HUGE_VAL) bound += counts_[c] * least_[c];
    }
    return bound;
  }

  // Types that charge within about `tolerance` of the least share a class, which keeps the gradient
  // from jumping between them.
  void Spread(double tolerance) {
    std::ranges::fill(total_weight_, 0);
    for (Split& split : splits_) {
      split.weights.clear();
      for (size_t i = 0; i < split.owed.size(); ++i) {
        const int c = split.type->classes[i];
        const double excess = (split.owed[i] - least_[c]) / (tolerance * least_[c] + 1e-12);
        total_weight_[c] += split.weights.emplace_back(excess > 30 ? 0 : std::exp(-excess));
      }
    }
  }

  void Step(Split& split, double step, double into_mean) {
    const Type& type = *split.type;
    for (size_t i = 0; i < split.weights.size(); ++i) {
      split.weights[i] *= counts_[type.classes[i]] / total_weight_[type.classes[i]];
    }
    std::vector<double> loads;
    for (const std::vector<double>& row : type.rows) {
      double& mean = split.mean_loads[loads.size()];
      loads.push_back(
          std::inner_product(split.weights.begin(), split.weights.end(), row.begin(), 0.0));
      mean += into_mean * (loads.back() - mean);
    }
    const double scale =
        std::max({std::ranges::max(loads), std::ranges::max(split.mean_loads), 1e-9});
    const double nodes = std::inner_product(loads.begin(), loads.end(), split.parts.begin(), 0.0);
    double sum = 0;
    for (size_t r = 0; r < loads.size(); ++r) {
      sum += split.parts[r] =
          std::max(1e-7, split.parts[r] * std::exp(step * (loads[r] - nodes) / scale));
    }
    for (double& part : split.parts) part /= sum;
    if (split.most == 0 || split.most == kNoLimit) return;
    const double excess = (nodes - split.most) / std::max<double>(nodes, split.most);
    const double stride = 0.1 * step * (type.price + split.surcharge + 0.2 * mean_price_);
    split.surcharge = std::clamp(split.surcharge + stride * excess, 0.0, 1000 * mean_price_);
  }

  std::span<const int> counts_;
  std::vector<Split> splits_;
  double mean_price_ = 0;
  std::vector<double> least_;         // By class: what it owes on its cheapest type.
  std::vector<double> total_weight_;  // By class.
};

CostBound::CostBound(std::span<const NodeTemplate> types, const PodClasses& classes) {
  for (const NodeTemplate& given : types) {
    Type& type = types_.emplace_back(Type{.price = given.hourly_price.value()});
    const Node node = given.Make(given.name + "-new");
    const Usage empty(node);
    type.fits.reserve(classes.all().size());
    for (const PodClasses::Class& pods : classes.all()) {
      const bool fits = CheckFit(node, empty, *pods.example).fits() &&
                        classes.peers().HasSpreadKeys(pods.role, node);
      if (fits) type.classes.push_back(static_cast<int>(type.fits.size()));
      type.fits.push_back(fits);
    }
    type.rows = SharesOfNode(node, classes, type.classes);
  }
}

CostBound::Result CostBound::Solve(std::span<const int> counts, std::span<const int> most,
                                   int rounds) const {
  return Ascent(types_, counts, most).Run(rounds);
}

double CostBound::RoundUp(double hourly) const {
  constexpr double kSlack = 1e-7;
  constexpr int kMostSums = 200'000;
  std::set<double> sums = {0};
  for (int tried = 0; tried < kMostSums && !sums.empty(); ++tried) {
    const double sum = *sums.begin();
    if (sum >= hourly - kSlack) return sum;
    sums.erase(sums.begin(), sums.upper_bound(sum + kSlack / 100));
    for (const Type& type : types_) {
      if (type.price > kSlack) sums.insert(sum + type.price);
    }
  }
  return hourly;
}

}  // namespace slicepack
