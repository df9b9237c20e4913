#include "extender/scheduler/scheduler_state.h"

#include <algorithm>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace slicepack {

void SchedulerState::WalkNodes(const std::function<void(const NodeState&)>& visit,
                               const std::function<void()>& then) const {
  std::vector<std::string> names;
  LockCache()->ledger().ForEachNode(
      [&](const NodeState& state) { names.push_back(state.node.name); });
  std::ranges::sort(names);
  for (size_t i = 0; i < names.size(); ++i) {
    // A mutex is not fair: without a pause, this thread would always take it again first.
    if (i % 16 == 15) std::this_thread::sleep_for(std::chrono::microseconds(100));
    {
      const auto locked = LockCache();
      const NodeState* state = locked->ledger().FindNode(names[i]);
      if (state == nullptr) continue;
      visit(*state);
    }
    if (then) then();
  }
}

void SchedulerState::CopyNodes(const std::set<std::string>& label_keys,
                               const std::function<Ledger&()>& into,
                               const std::function<void(const NodeState&)>& visit) const {
  Node node;
  std::shared_ptr<const PackedLabels> labels;
  std::vector<Booking> bookings;
  const auto copy = [&](const NodeState& state) {
    node = state.node;
    labels = scheduler_.cache().LabelsOf(node.name);
    for (const Booking* booking : state.bookings) {
      if (booking->kind != Booking::Kind::kHold) bookings.push_back(*booking);
    }
  };
  WalkNodes(copy, [&] {
    if (labels != nullptr && !label_keys.empty()) {
      node.labels = labels->Unpack();
      std::erase_if(node.labels,
                    [&](const auto& label) { return !label_keys.contains(label.first); });
    }
    const std::string name = node.name;
    Ledger& ledger = into();
    ledger.SetNode(std::move(node));
    for (Booking& booking : std::exchange(bookings, {})) ledger.Book(std::move(booking));
    if (visit) visit(*ledger.FindNode(name));
  });
}

}  // namespace slicepack
