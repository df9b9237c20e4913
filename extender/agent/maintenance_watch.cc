#include "extender/agent/maintenance_watch.h"

#include <utility>

#include "formats/discovery/discovery.h"

namespace slicepack::agent {

MaintenanceWatch::MaintenanceWatch(kube::Client& client, const std::string& node)
    : reflector_(client, "/api/v1/nodes?fieldSelector=" + kube::Escape("metadata.name=" + node),
                 {.on_change =
                      [this](const Json& object) {
                        Note(MaintenanceOf(TextMapAt(ObjectAt(object, "metadata"), "labels")));
                      }},
                 // Every GPU node has one of these open.
                 {.watch_duration = std::chrono::minutes(5)}) {}

void MaintenanceWatch::Note(Maintenance maintenance) {
  const std::lock_guard lock(mutex_);
  has_news_ |= std::exchange(maintenance_, maintenance) != maintenance;
  changed_.notify_all();
}

Maintenance MaintenanceWatch::Await(std::chrono::duration<double> longest,
                                    const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, longest, [this] { return has_news_; });
  has_news_ = false;
  return maintenance_.value_or(Maintenance::kNone);
}

}  // namespace slicepack::agent
