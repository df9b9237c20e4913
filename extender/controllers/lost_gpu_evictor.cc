#include "extender/controllers/lost_gpu_evictor.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "formats/discovery/discovery.h"

namespace slicepack {
namespace {

constexpr auto kLostGpuPeriod = std::chrono::seconds(1);
constexpr auto kLostGpuRetry = std::chrono::seconds(5);
constexpr size_t kMostEvictedAtOnce = 20;

const Grant* FindLostGrant(const Node& node, const Booking& booking) {
  if (node.maintenance != Maintenance::kNone) return nullptr;
  const auto grant = std::ranges::find_if(
      booking.grants, [&](const Grant& one) { return node.HasLost(one.device); });
  return grant == booking.grants.end() ? nullptr : &*grant;
}

}  // namespace

LostGpuEvictor::LostGpuEvictor(const SchedulerState& state, LoopContext context)
    : state_(state),
      context_(context),
      ticks_(context_.time, {"evict pods from lost GPUs", kLostGpuPeriod}, [this] { Tick(); }) {
  ticks_.Start();
}

void LostGpuEvictor::Tick() {
  const EvictionSettings settings = *settings_.Lock();
  const Leadership::Term term = context_.leadership.Leading();
  FindCases(term == Leadership::kNoTerm ? EvictionSettings() : settings);
  std::vector<Case*> due;
  for (auto& [uid, one] : cases_) {
    if (one.due <= context_.time.Now()) due.push_back(&one);
  }
  // So that those which a budget keeps refusing do not hold up the others.
  std::ranges::sort(due, {}, &Case::due);
  due.resize(std::min(due.size(), kMostEvictedAtOnce));
  for (Case* one : due) Evict(*one, term);
}

void LostGpuEvictor::FindCases(const EvictionSettings& settings) {
  const StringMap<Case> before = std::exchange(cases_, {});
  if (!settings.lost_gpu && !settings.driver_upgrade) return;
  const auto add = [&](const Booking& booking, std::string why, int patience_s) {
    const auto old = before.find(booking.pod->uid);
    cases_[booking.pod->uid] = old != before.end() && old->second.why == why
                                   ? old->second
                                   : Case{booking.pod, std::move(why),
                                          context_.time.Now() + std::chrono::seconds(patience_s)};
  };
  state_.WalkNodes([&](const NodeState& state) {
    const Node& node = state.node;
    const bool loses_driver =
        settings.driver_upgrade && node.maintenance == Maintenance::kDriverRemoval;
    if (!loses_driver && !(settings.lost_gpu && node.has_inventory)) return;
    for (const Booking* booking : state.bookings) {
      if (!booking->is_firm() || !booking->is_pinned() || booking->leaves_s != 0 ||
          !MayEvict(*booking->pod, EvictionCause::kLostGpu)) {
        continue;
      }
      if (loses_driver) {
        add(*booking,
            fmt::format("{} of node {}", DescribeMaintenance(node.maintenance), node.name), 0);
      } else if (const Grant* grant = FindLostGrant(node, *booking)) {
        add(*booking, fmt::format("node {} has lost GPU {}", node.name, grant->device),
            settings.lost_gpu_s);
      }
    }
  });
}

void LostGpuEvictor::Evict(Case& due, Leadership::Term term) {
  due.due = context_.time.Now() + kLostGpuRetry;
  try {
    context_.leadership.Confirm(term);
    if (context_.api.Evict(*due.pod, Eviction::kPlain)) {
      context_.events.Warn(SubjectOf(*due.pod), "GpuGone", "Evicted, because " + due.why);
    }
  } catch (const Error& error) {
    if (std::exchange(due.was_refused, true)) return;
    context_.events.Warn(SubjectOf(*due.pod), "GpuGone",
                         fmt::format("Not yet evicted, though {}: {}", due.why, error.what()));
  }
}

}  // namespace slicepack
