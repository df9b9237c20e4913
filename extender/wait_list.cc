#include "extender/wait_list.h"

#include <algorithm>

#include "policies/fit.h"

namespace slicepack {

void WaitList::Add(std::shared_ptr<const Pod> pod, Time anyway) {
  Remove(pod->uid);
  const Order order(-int64_t{pod->priority}, ++tick_);
  order_by_uid_[pod->uid] = order;
  waiters_[order] = {.pod = std::move(pod), .checked = tick_, .anyway = anyway};
}

void WaitList::Hurry(Time latest) {
  for (auto& [order, waiter] : waiters_) {
    if (waiter.anyway != Time::max()) waiter.anyway = std::min(waiter.anyway, latest);
  }
}

void WaitList::Remove(std::string_view uid) {
  const auto found = order_by_uid_.find(uid);
  if (found == order_by_uid_.end()) return;
  waiters_.erase(found->second);
  order_by_uid_.erase(found);
}

void WaitList::NoteRoom(const std::string& node) {
  if (waiters_.empty()) return;
  gains_.erase(std::exchange(gain_by_node_[node], ++tick_));
  gains_[tick_] = node;
}

void WaitList::ForgetNode(std::string_view node) {
  const auto found = gain_by_node_.find(node);
  if (found == gain_by_node_.end()) return;
  gains_.erase(found->second);
  gain_by_node_.erase(found);
}

bool WaitList::FitsNewRoom(const Ledger& ledger, const Waiter& waiter) const {
  return std::any_of(gains_.upper_bound(waiter.checked), gains_.end(), [&](const auto& gain) {
    const NodeState* state = ledger.FindNode(gain.second);
    return state != nullptr && CheckFit(*state, *waiter.pod).fits();
  });
}

std::vector<std::shared_ptr<const Pod>> WaitList::TakeDue(const Ledger& ledger, Time now,
                                                          size_t most) {
  std::vector<std::shared_ptr<const Pod>> due;
  for (auto& [order, waiter] : waiters_) {
    if (due.size() == most) break;
    if (waiter.due > now) continue;
    const bool is_overdue = waiter.anyway <= now;
    if (!is_overdue && !FitsNewRoom(ledger, waiter)) {
      waiter.checked = tick_;
      waiter.due.reset();
    } else if (is_overdue || waiter.due) {
      due.push_back(waiter.pod);
    } else {
      waiter.due = now + kGrace;
    }
  }
  for (const auto& pod : due) Remove(pod->uid);
  return due;
}

}  // namespace slicepack
