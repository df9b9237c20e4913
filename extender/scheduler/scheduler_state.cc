#include "extender/scheduler/scheduler_state.h"

#include <algorithm>
#include <string>
#include <thread>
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

}  // namespace slicepack
