// Needs that share no item and no budget, such as those of two GPUs, are met apart. The fields of
// Harm are lowered one at a time, in their order of importance, each by branch and bound.
#include "policies/preemption/cover.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace slicepack {
namespace {

class CoverSearch {
 public:
  CoverSearch(const Cover& cover, int64_t& effort)
      : items_(cover.items),
        rival_(cover.rival),
        effort_(effort),
        needs_(cover.needs),
        allowed_(cover.allowed),
        forced_{.harm = cover.sunk} {}

  std::optional<CoverChoice> Solve() {
    for (int i = 0; i < std::ssize(items_); ++i) {
      if (!items_[i].is_forced) continue;
      Count(i, 1);
      forced_.harm.Add(items_[i].harm);
      forced_.items.push_back(i);
    }
    if (std::ranges::any_of(allowed_, [](int left) { return left < 0; })) return std::nullopt;
    Split();
    top_priority_ = forced_.harm.top_priority;
    for (Part& part : parts_) {
      if (!MeetAtLowestPriority(part)) return std::nullopt;
    }
    Improve();
    CoverChoice all = std::move(forced_);
    for (const Part& part : parts_) {
      all.harm.Add(part.best->harm);
      all.items.insert(all.items.end(), part.best->items.begin(), part.best->items.end());
    }
    return all;
  }

 private:
  using Field = int64_t Harm::*;
  struct Part {
    std::vector<size_t> needs;
    std::vector<int> items;
    std::optional<CoverChoice> best;
  };
  struct Entry {
    int item = 0;
    int twin = -1;  // The last place before it in the pool of an item that is as good in every way.
  };
  struct Gift {
    double price = 0;  // Of one unit.
    int64_t amount = 0;
    size_t place = 0;
  };

  static constexpr int64_t kAny = std::numeric_limits<int64_t>::max();
  // The steps in which to find any set at all.
  static constexpr int kMostSteps = 2000;
  // Lowering one field may always take kLeastSteps, which lets it try the greedy choice, and more
  // within kMostEffort.
  static constexpr int kLeastSteps = 64;
  static constexpr int64_t kMostEffort = 30'000;

  void Split() {
    // The needs come first, and then the budgets. Those of one part have the same label.
    std::vector<size_t> labels(needs_.size() + allowed_.size());
    std::iota(labels.begin(), labels.end(), 0);
    const auto join = [&](size_t a, size_t b) {
      const auto [kept, dropped] = std::minmax({labels[a], labels[b]});
      if (kept != dropped) std::ranges::replace(labels, dropped, kept);
    };
    usefulness_.resize(items_.size());
    std::vector<size_t> first_need(items_.size());
    for (size_t i = 0; i < items_.size(); ++i) {
      if (items_[i].is_forced) continue;
      for (size_t d = 0; d < needs_.size(); ++d) {
        if (needs_[d] <= 0 || items_[i].gives[d] <= 0) continue;
        if (usefulness_[i] == 0) first_need[i] = d;
        join(first_need[i], d);
        usefulness_[i] += static_cast<double>(std::min(items_[i].gives[d], needs_[d])) /
                          static_cast<double>(needs_[d]);
      }
      if (usefulness_[i] == 0) continue;
      for (const BudgetUse& use : items_[i].uses) join(first_need[i], needs_.size() + use.budget);
    }
    parts_.resize(needs_.size());
    for (size_t d = 0; d < needs_.size(); ++d) {
      if (needs_[d] > 0) parts_[labels[d]].needs.push_back(d);
    }
    for (int i = 0; i < std::ssize(items_); ++i) {
      if (usefulness_[i] > 0) parts_[labels[first_need[i]]].items.push_back(i);
    }
    std::erase_if(parts_, [](const Part& part) { return part.needs.empty(); });
  }

  // Raises `top_priority_` until some set meets the part's needs.
  bool MeetAtLowestPriority(Part& part) {
    while (true) {
      Search(part, nullptr, {top_priority_, kAny, kAny, kAny});
      if (part.best) return true;
      int64_t next = kAny;
      for (const int i : part.items) {
        const int64_t priority = items_[i].harm.top_priority;
        if (priority > top_priority_) next = std::min(next, priority);
      }
      if (next == kAny) return false;
      top_priority_ = next;
    }
  }

  void Improve() {
    if (rival_ && rival_->top_priority < top_priority_) return;
    const bool is_close = rival_ && rival_->top_priority == top_priority_;
    int64_t milli_left = is_close ? rival_->milli - forced_.harm.milli : kAny;
    for (Part& part : parts_) {
      const int64_t most = std::min(part.best->harm.milli - 1, milli_left);
      Search(part, &Harm::milli, {top_priority_, most, kAny, kAny});
      milli_left -= part.best->harm.milli;
      if (milli_left < 0) return;
    }
    int64_t age = forced_.harm.age;
    for (Part& part : parts_) {
      const Harm harm = part.best->harm;
      if (harm.age > age)
        Search(part, &Harm::age, {top_priority_, harm.milli, harm.age - 1, kAny}, age);
      age = std::max(age, part.best->harm.age);
    }
    if (is_close && milli_left == 0 && age > rival_->age) return;
    for (Part& part : parts_) {
      const Harm harm = part.best->harm;
      if (harm.victims > 1)
        Search(part, &Harm::victims, {top_priority_, harm.milli, age, harm.victims - 1}, 1);
    }
  }

  // Looks for sets within `limits`, and lowers `goal` with each until it is down to `enough`.
  // Without a goal, the first set will do.
  void Search(Part& part, Field goal, const Harm& limits, int64_t enough = 0) {
    part_ = &part;
    goal_ = goal;
    limits_ = limits;
    enough_ = enough;
    steps_ = 0;
    effort_at_end_ = std::max<int64_t>(0, effort_ - kMostEffort);
    is_over_ = false;
    FillPool();
    Extend(0, {});
  }

  // The most promising items for the goal come first, and among twins the youngest.
  void FillPool() {
    pool_.clear();
    for (const int i : part_->items) {
      if (IsWithinLimits(items_[i].harm)) pool_.push_back({i});
    }
    std::ranges::sort(pool_, {}, [&](const Entry& entry) {
      const Harm& harm = items_[entry.item].harm;
      const double usefulness = usefulness_[entry.item];
      if (goal_ == &Harm::age) return std::tuple(0.0F, 0.0, harm.age, entry.item);
      // A float lets prices that differ only by rounding be equal.
      const float price =
          goal_ == nullptr ? 0 : static_cast<float>(static_cast<double>(harm.*goal_) / usefulness);
      return std::tuple(price, -usefulness, harm.age, entry.item);
    });
    for (int at = 1; at < std::ssize(pool_); ++at) {
      int& twin = pool_[at].twin;
      twin = at - 1;
      while (twin >= 0 && !AreTwins(items_[pool_[twin].item], items_[pool_[at].item])) --twin;
    }
  }

  static bool AreTwins(const CoverItem& a, const CoverItem& b) {
    return a.harm.milli == b.harm.milli && a.harm.victims == b.harm.victims && a.gives == b.gives &&
           std::ranges::equal(a.uses, b.uses);
  }

  bool IsWithinLimits(const Harm& harm) const {
    return harm.top_priority <= limits_.top_priority && harm.milli <= limits_.milli &&
           harm.age <= limits_.age && harm.victims <= limits_.victims;
  }

  bool IsMet() const {
    return std::ranges::all_of(part_->needs, [&](size_t d) { return needs_[d] <= 0; });
  }

  void Count(int i, int sign) {
    for (size_t d = 0; d < needs_.size(); ++d) needs_[d] -= sign * items_[i].gives[d];
    for (const BudgetUse& use : items_[i].uses) allowed_[use.budget] -= sign * use.evictions;
  }

  // Whether the item is of use, and may join those that are taken, which do `harm`.
  bool MayTake(const CoverItem& item, Harm harm) const {
    harm.Add(item.harm);
    const auto is_allowed = [&](const BudgetUse& use) {
      return use.evictions <= allowed_[use.budget];
    };
    const auto is_helped = [&](size_t d) { return needs_[d] > 0 && item.gives[d] > 0; };
    return IsWithinLimits(harm) && std::ranges::all_of(item.uses, is_allowed) &&
           std::ranges::any_of(part_->needs, is_helped);
  }

  // Whether the rest of the pool could meet the needs within the limit of `field`, if items could
  // be taken in part. Each need uses up some of an item's cost and leaves the rest to the next, so
  // the costs of the needs add up.
  bool MayBeMet(size_t from, const Harm& harm, Field field) {
    costs_.clear();
    for (size_t at = from; at < pool_.size(); ++at) {
      const CoverItem& item = items_[pool_[at].item];
      if (MayTake(item, harm)) costs_.emplace_back(&item, static_cast<double>(item.harm.*field));
    }
    // Costs are whole numbers, so this margin only absorbs rounding.
    double left = static_cast<double>(limits_.*field - harm.*field) + 0.01;
    for (const size_t d : part_->needs) {
      int64_t need = needs_[d];
      if (need <= 0) continue;
      gifts_.clear();
      for (size_t place = 0; place < costs_.size(); ++place) {
        const auto& [item, cost] = costs_[place];
        const int64_t amount = std::min(item->gives[d], need);
        if (amount > 0) gifts_.push_back({cost / static_cast<double>(amount), amount, place});
      }
      effort_ -= std::ssize(costs_);
      std::ranges::sort(gifts_, {}, &Gift::price);
      double last_price = 0;
      for (auto gift = gifts_.begin(); gift != gifts_.end() && need > 0; ++gift) {
        last_price = gift->price;
        left -= last_price * static_cast<double>(std::min(gift->amount, need));
        need -= gift->amount;
      }
      if (need > 0 || left < 0) return false;
      for (const Gift& gift : gifts_) {
        double& cost = costs_[gift.place].second;
        cost = std::max(0.0, cost - last_price * static_cast<double>(gift.amount));
      }
    }
    return true;
  }

  bool MayStep() {
    ++steps_;
    is_over_ =
        goal_ == nullptr ? steps_ > kMostSteps : steps_ > kLeastSteps && effort_ <= effort_at_end_;
    return !is_over_;
  }

  void Extend(size_t from, const Harm& harm) {
    if (IsMet()) {
      const Harm found = part_->best.emplace(WithoutSpares()).harm;
      is_over_ = goal_ == nullptr || found.*goal_ <= enough_;
      if (!is_over_) limits_.*goal_ = found.*goal_ - 1;
      return;
    }
    for (size_t at = from; at < pool_.size() && !is_over_; ++at) {
      const auto [i, twin] = pool_[at];
      // A twin that has been tried in this place has found all that this item could.
      if (std::cmp_greater_equal(twin, from) || !MayTake(items_[i], harm)) continue;
      if (!MayStep() || !MayBeMet(at, harm, &Harm::milli)) return;
      if (goal_ == &Harm::victims && !MayBeMet(at, harm, goal_)) return;
      Harm with = harm;
      with.Add(items_[i].harm);
      Count(i, 1);
      taken_.push_back(i);
      Extend(at + 1, with);
      taken_.pop_back();
      Count(i, -1);
    }
  }

  CoverChoice WithoutSpares() {
    CoverChoice needed;
    std::vector<int> spare;
    for (const int i : taken_) {
      Count(i, -1);
      if (IsMet()) {
        spare.push_back(i);
        continue;
      }
      Count(i, 1);
      needed.items.push_back(i);
      needed.harm.Add(items_[i].harm);
    }
    for (const int i : spare) Count(i, 1);
    return needed;
  }

  const std::vector<CoverItem>& items_;
  const std::optional<Harm>& rival_;
  int64_t& effort_;
  std::vector<int64_t> needs_;  // What the forced items and `taken_` leave of them.
  std::vector<int> allowed_;    // The evictions that those items leave each budget.
  CoverChoice forced_;
  std::vector<double> usefulness_;  // By item: the sum of the parts that it gives of each need.
  std::vector<Part> parts_;
  int64_t top_priority_ = 0;

  // The state of one call of Search.
  Part* part_ = nullptr;
  Field goal_ = nullptr;
  Harm limits_;
  int64_t enough_ = 0;
  int steps_ = 0;
  int64_t effort_at_end_ = 0;
  bool is_over_ = false;
  std::vector<Entry> pool_;
  std::vector<int> taken_;
  std::vector<std::pair<const CoverItem*, double>> costs_;
  std::vector<Gift> gifts_;
};

}  // namespace

void Harm::Add(const Harm& other) {
  top_priority = std::max(top_priority, other.top_priority);
  milli += other.milli;
  age = std::max(age, other.age);
  victims += other.victims;
}

std::optional<CoverChoice> SolveCover(const Cover& cover, int64_t& effort) {
  effort -= std::ssize(cover.items);
  return CoverSearch(cover, effort).Solve();
}

}  // namespace slicepack
