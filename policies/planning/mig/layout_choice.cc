#include "policies/planning/mig/layout_choice.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

namespace slicepack {
namespace {

// In slots visited, for the exchanges of two batches. Single ones go on until none helps.
constexpr int64_t kLayoutEffort = 300'000'000;

class LayoutChooser {
 public:
  explicit LayoutChooser(LayoutProblem problem) : problem_(std::move(problem)) {
    // Small pods first, since they are more; then those with least choice.
    std::ranges::stable_sort(problem_.needs, {}, [](const LayoutProblem::Need& need) {
      return std::pair(need.slots_each, need.slots.size());
    });
    for (const LayoutProblem::Group& group : problem_.groups) {
      cards_.push_back(group.cards);
      first_slot_.push_back(supply_.size());
      supply_.resize(supply_.size() + group.layouts[0].size());
      for (size_t l = 0; l < group.layouts.size(); ++l)
        Supply(cards_.size() - 1, l, group.cards[l]);
    }
  }

  std::vector<std::vector<int>> Run() {
    int most = 1;
    for (const std::vector<int>& cards : cards_) most = std::max(most, std::ranges::max(cards));
    merit_ = Merit();
    for (int batch = static_cast<int>(std::bit_floor<unsigned>(most)); batch > 0; batch /= 2) {
      while (Improve(batch, 1) || (effort_ < kLayoutEffort && Improve(batch, 2))) {
      }
    }
    return cards_;
  }

 private:
  struct Recut {
    size_t group = 0;
    size_t from = 0;
    size_t to = 0;
  };

  void Supply(size_t group, size_t layout, int cards) {
    const std::vector<int>& slots = problem_.groups[group].layouts[layout];
    for (size_t s = 0; s < slots.size(); ++s) supply_[first_slot_[group] + s] += cards * slots[s];
  }

  void Apply(const Recut& recut, int cards) {
    for (const auto& [layout, change] :
         {std::pair(recut.from, -cards), std::pair(recut.to, cards)}) {
      int& now = cards_[recut.group][layout];
      const int original = problem_.groups[recut.group].cards[layout];
      unchanged_ += std::min(now + change, original) - std::min(now, original);
      now += change;
      Supply(recut.group, layout, change);
    }
  }

  // More is better: the pods served in thousandths, then the cards left as they are.
  std::pair<int64_t, int64_t> Merit() {
    left_ = supply_;
    effort_ += std::ssize(left_);
    double served = 0;
    for (const LayoutProblem::Need& need : problem_.needs) {
      double wanted = need.pods * need.slots_each;
      for (const auto& [group, index] : need.slots) {
        double& left = left_[first_slot_[group] + index];
        const double taken = std::min(wanted, left);
        left -= taken;
        wanted -= taken;
      }
      served += need.pods - wanted / need.slots_each;
      effort_ += std::ssize(need.slots);
    }
    return {std::llround(served * 1000), unchanged_};
  }

  std::vector<Recut> Recuts(int batch) const {
    std::vector<Recut> recuts;
    for (size_t g = 0; g < cards_.size(); ++g) {
      for (size_t from = 0; from < cards_[g].size(); ++from) {
        for (size_t to = 0; to < cards_[g].size() && cards_[g][from] >= batch; ++to) {
          if (to != from) recuts.push_back({g, from, to});
        }
      }
    }
    return recuts;
  }

  // Makes the best change of `depth` batches, if that is for the better.
  bool Improve(int batch, int depth) {
    const std::vector<Recut> recuts = Recuts(batch);
    std::vector<Recut> best;
    const auto consider = [&](std::initializer_list<Recut> made) {
      const auto merit = Merit();
      if (merit <= merit_) return;
      merit_ = merit;
      best = made;
    };
    for (size_t i = 0; i < recuts.size(); ++i) {
      Apply(recuts[i], batch);
      if (depth == 1) consider({recuts[i]});
      for (size_t j = i; depth == 2 && j < recuts.size() && effort_ < kLayoutEffort; ++j) {
        if (cards_[recuts[j].group][recuts[j].from] < batch) continue;
        Apply(recuts[j], batch);
        consider({recuts[i], recuts[j]});
        Apply(recuts[j], -batch);
      }
      Apply(recuts[i], -batch);
    }
    for (const Recut& recut : best) Apply(recut, batch);
    return !best.empty();
  }

  LayoutProblem problem_;
  std::vector<std::vector<int>> cards_;
  std::vector<size_t> first_slot_;  // By group.
  std::vector<double> supply_;
  std::vector<double> left_;
  int64_t unchanged_ = 0;  // Less the number of all cards.
  std::pair<int64_t, int64_t> merit_;
  int64_t effort_ = 0;
};

}  // namespace

std::vector<std::vector<int>> ChooseLayouts(LayoutProblem problem) {
  return LayoutChooser(std::move(problem)).Run();
}

}  // namespace slicepack
