#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "extender/kube/client.h"
#include "formats/codec/json.h"

namespace slicepack::kube {

// Callbacks, made one at a time on the reflector's thread. An Error thrown by `on_change` or
// `on_delete` is logged and costs only that object.
struct ReflectorCallbacks {
  // A list starts. One that fails half-way is followed by another call of this, with no end.
  std::function<void()> on_list_begin;
  // An object that was listed, added or modified.
  std::function<void(const Json& object)> on_change;
  std::function<void(const Json& object)> on_delete;
  // The list is complete: whatever was not reported since `on_list_begin` did not exist at
  // `resource_version`.
  std::function<void(const std::string& resource_version)> on_list_end;
  // After each event of a watch, bookmarks too: everything up to this version has been reported.
  std::function<void(const std::string& resource_version)> on_progress;
  // After each listed object, list, event, and watch that the server ends in good order.
  std::function<void()> on_heard;
  // A list or a watch has failed, for another cause than its age. The reflector goes on trying.
  std::function<void()> on_failure;
  // The API server has answered 403. The reflector goes on trying.
  std::function<void()> on_forbidden;
};

struct ReflectorOptions {
  // Each watch asks for one to two times this, so that replicas do not reconnect together.
  std::chrono::seconds watch_duration = std::chrono::seconds(30);
  std::chrono::milliseconds watch_grace = std::chrono::seconds(5);  // See WatchOptions.
  std::chrono::milliseconds first_backoff = std::chrono::milliseconds(200);
  std::chrono::milliseconds max_backoff = std::chrono::seconds(10);
};

// Mirrors one collection on a thread of its own: lists it, then watches it with bookmarks, and
// lists again on 410. Failures are logged and retried with backoff until it is destroyed, or the
// client is stopped.
class Reflector {
 public:
  // `path` may have a query, such as a field selector. `client` must outlive the reflector.
  Reflector(Client& client, std::string path, ReflectorCallbacks callbacks,
            const ReflectorOptions& options = {});
  // Returns promptly; no callback runs afterwards.
  ~Reflector();

  // Ends the open watch, if there is one, and resumes from where it was. Thread-safe.
  void Reconnect();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace slicepack::kube
