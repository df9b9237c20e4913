#include "extender/kube/reflector.h"

#include <spdlog/spdlog.h>

#include <mutex>
#include <optional>
#include <random>
#include <thread>

#include "extender/kube/deadline.h"
#include "extender/util/retry.h"

namespace slicepack::kube {
namespace {

// A watch that ends sooner counts as a failure, so that such a server is not called in a hot loop.
constexpr std::chrono::milliseconds kShortestHealthyWatch(900);

// 410: the version is too old. 504: too new, as after a restore of etcd. 400: not a version.
bool RefusesOurVersion(const ApiError& error) {
  return error.status() == 410 || error.status() == 504 || error.status() == 400;
}

}  // namespace

class Reflector::Impl {
 public:
  Impl(Client& client, std::string path, ReflectorCallbacks callbacks,
       const ReflectorOptions& options)
      : client_(client),
        path_(std::move(path)),
        callbacks_(std::move(callbacks)),
        options_(options),
        retries_{RetryPolicy::kUntilDone, options.first_backoff, options.max_backoff},
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  void Reconnect() {
    const std::lock_guard lock(mutex_);
    watch_stop_.request_stop();
  }

 private:
  std::stop_token NewWatchStop() {
    const std::lock_guard lock(mutex_);
    watch_stop_ = {};
    return watch_stop_.get_token();
  }

  bool IsStopped() const { return stop_.stop_requested() || client_.is_stopped(); }

  void NoteHeard() const {
    if (callbacks_.on_heard) callbacks_.on_heard();
  }

  void Run(const std::stop_token& stop) {
    stop_ = stop;
    while (!IsStopped()) {
      try {
        if (!version_) List();
        Watch();
      } catch (const ApiError& error) {
        if (RefusesOurVersion(error)) version_.reset();
        if (error.status() != 410 && callbacks_.on_failure) callbacks_.on_failure();
        if (error.status() == 403 && callbacks_.on_forbidden) callbacks_.on_forbidden();
        Pause(error.status() == 410 ? spdlog::level::info : spdlog::level::warn, error.what(),
              error.retry_after());
      } catch (const std::exception& error) {
        version_.reset();  // Resuming would meet the same unreadable event again.
        Pause(spdlog::level::warn, error.what(), {});
      }
    }
  }

  void List() {
    if (callbacks_.on_list_begin) callbacks_.on_list_begin();
    std::string version = client_.List(path_,
                                       [this](const Json& object) {
                                         NoteHeard();
                                         Deliver(callbacks_.on_change, object);
                                       },
                                       {.timeout = std::chrono::minutes(1), .stop = &stop_});
    if (callbacks_.on_list_end) callbacks_.on_list_end(version);
    version_ = std::move(version);
    NoteHeard();
  }

  void Watch() {
    const int64_t shortest = std::max<int64_t>(options_.watch_duration.count(), 1);
    std::uniform_int_distribution<int64_t> seconds(shortest, 2 * shortest - 1);
    const Clock::time_point start = Clock::now();
    const std::stop_token watch_stop = NewWatchStop();
    const std::stop_callback on_stop(stop_, [this] { Reconnect(); });
    try {
      client_.Watch(path_, [this](EventType type, const Json& object) { OnEvent(type, object); },
                    {.resource_version = version_.value_or(""),
                     .duration = std::chrono::seconds(seconds(random_)),
                     .grace = options_.watch_grace,
                     .stop = watch_stop});
    } catch (const ApiError&) {
      if (watch_stop.stop_requested()) return;
      throw;
    }
    if (Clock::now() - start < kShortestHealthyWatch)
      return Pause(spdlog::level::info, "the watch ended at once", {});
    failures_ = 0;
    NoteHeard();
  }

  void OnEvent(EventType type, const Json& object) {
    NoteHeard();
    const std::string& version = StringAt(ObjectAt(object, "metadata"), "resourceVersion");
    if (type != EventType::kBookmark) {
      Deliver(type == EventType::kDeleted ? callbacks_.on_delete : callbacks_.on_change, object);
    }
    if (version.empty() || version == version_) return;
    version_ = version;
    if (callbacks_.on_progress) callbacks_.on_progress(version);
    failures_ = 0;
  }

  void Deliver(const std::function<void(const Json&)>& callback, const Json& object) {
    if (IsStopped()) throw ApiError(ApiError::kNoReply, "stopped");
    try {
      if (callback) callback(object);
    } catch (const std::exception& error) {
      spdlog::warn("{}: skipped an object: {}", path_, error.what());
    }
  }

  void Pause(spdlog::level::level_enum level, const char* cause, std::chrono::seconds at_least) {
    if (IsStopped()) return;
    // Drawn from the upper half of the pause, so that replicas do not all come back at once.
    const auto delay = at_least + std::chrono::ceil<std::chrono::milliseconds>(
                                      retries_.PauseAfter(++failures_) *
                                      std::uniform_real_distribution(0.5, 1.0)(random_));
    spdlog::log(level, "{}: {}; {} again in {} ms", path_, cause, version_ ? "watching" : "listing",
                delay.count());
    Sleep(delay, stop_);
  }

  Client& client_;
  const std::string path_;
  const ReflectorCallbacks callbacks_;
  const ReflectorOptions options_;
  const RetryPolicy retries_;
  int failures_ = 0;
  std::mt19937 random_{std::random_device()()};
  std::optional<std::string> version_;  // Where a watch resumes; none if a list is needed.
  std::stop_token stop_;
  std::mutex mutex_;  // Guards `watch_stop_`.
  std::stop_source watch_stop_;
  std::jthread thread_;  // Last, so that it is joined before the rest is destroyed.
};

Reflector::Reflector(Client& client, std::string path, ReflectorCallbacks callbacks,
                     const ReflectorOptions& options)
    : impl_(std::make_unique<Impl>(client, std::move(path), std::move(callbacks), options)) {}

Reflector::~Reflector() = default;

void Reflector::Reconnect() { impl_->Reconnect(); }

}  // namespace slicepack::kube
