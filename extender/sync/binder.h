#pragma once

#include <functional>
#include <memory>
#include <string>
#include "extender/sync/loop_context.h"

namespace slicepack {

// Writes Bindings, and settles those whose outcome is unknown. It decides under the
// SchedulerState's lock and calls the API server outside it. Thread-safe.
class Binder {
 public:
  Binder(SchedulerState& state, LoopContext context) : state_(state), context_(context) {}

  // `pod` needs only its names and UID. Throws Error unless the pod is bound to `node` afterwards.
  // If the Binding may still land, its room stays booked until Fence has settled it.
  void Bind(const PodCore& pod, const std::string& node, Leadership::Term term);

  // In the background, and for as long as it takes: makes sure that no Binding sent so far can
  // still land, and tells the cache whether one did. Then calls `done`. Given a `term`, it
  // gives up when that ends.
  void Fence(std::shared_ptr<const Pod> pod, std::function<void()> done,
             Leadership::Term term = Leadership::kNoTerm);

 private:
  void Write(BindTicket ticket, const std::string& node, Leadership::Term term);
  // Tells the cache what has become of the pod, and returns that.
  std::optional<PodObject> Reread(const PodCore& pod);
  // Returns whether no earlier Binding can still land.
  bool TryFence(const Pod& pod, Time started);

  SchedulerState& state_;
  const LoopContext context_;
  WorkQueue fences_{32, context_.time};  // A takeover waits for one fence for each pending GPU pod.
};

}  // namespace slicepack
