#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "formats/codec/json.h"
#include "model/util/error.h"

namespace slicepack::kube {

// A call that the API server refused, or that got no answer.
class ApiError : public Error {
 public:
  static constexpr int kNotSent = -1;  // No connection was made.
  static constexpr int kNoReply = 0;  // Sent, perhaps, and then the connection failed or timed out.

  ApiError(int status, const std::string& message, std::chrono::seconds retry_after = {})
      : Error(message), status_(status), retry_after_(retry_after) {}

  // An HTTP status, kNotSent or kNoReply.
  int status() const { return status_; }
  // Whether a write is known to have had no effect. Otherwise it may have landed, or may yet.
  bool is_definite() const {
    return status_ == kNotSent || (status_ >= 400 && status_ < 500 && status_ != 408);
  }
  // Whether the same call may succeed later.
  bool may_pass() const { return status_ < 400 || status_ == 429 || status_ >= 500; }
  // How long the server asked us to stay away; zero if it did not say.
  std::chrono::seconds retry_after() const { return retry_after_; }

 private:
  int status_;
  std::chrono::seconds retry_after_;
};

// Where to find the cluster. An empty `kubeconfig` means $KUBECONFIG, else the pod's service
// account, else ~/.kube/config.
struct ConfigSource {
  std::string kubeconfig;
  std::string context;
  std::string service_account_folder = "/var/run/secrets/kubernetes.io/serviceaccount";
  // The longest that a token, certificate or CA read from a file is used before it is read again.
  std::chrono::milliseconds reread_after = std::chrono::minutes(1);
  std::chrono::milliseconds exec_plugin_timeout = std::chrono::minutes(1);
};

struct CallOptions {
  std::chrono::milliseconds timeout = std::chrono::seconds(10);  // For the call and its retries.
  bool retry_when_throttled = true;  // On 429, wait as Retry-After says and send again.
  // Ends this call early, with an ApiError. A pointer, so that options can be constexpr.
  const std::stop_token* stop = nullptr;
};

struct WatchOptions {
  std::string resource_version;                             // Events after this one are reported.
  std::chrono::seconds duration = std::chrono::minutes(1);  // The server ends the watch then.
  // A watch that is silent for this much longer than `duration` has stalled: kNoReply.
  std::chrono::milliseconds grace = std::chrono::seconds(5);
  size_t max_event_bytes = size_t{16} << 20;
  std::stop_token stop;
};

enum class EventType { kAdded, kModified, kDeleted, kBookmark };
using EventHandler = std::function<void(EventType type, const Json& object)>;

// JSON calls to the Kubernetes API. Thread-safe; calls run in parallel on pooled connections.
// A `path` starts with "/" and may have a query. Each call throws ApiError.
// A write is sent again only after an answer that says it had no effect (401, 429).
// Making a client sets the process to ignore SIGPIPE, which OpenSSL's writes would raise.
class Client {
 public:
  // Throws Error if the credentials cannot be found or read.
  explicit Client(const ConfigSource& source);
  ~Client();

  Json Get(const std::string& path, const CallOptions& options = {});
  Json Create(const std::string& path, const Json& object, const CallOptions& options = {});
  Json MergePatch(const std::string& path, const Json& patch, const CallOptions& options = {});
  // Merges lists by their keys, such as a pod's conditions by type.
  Json StrategicPatch(const std::string& path, const Json& patch, const CallOptions& options = {});
  Json Delete(const std::string& path, const CallOptions& options = {});

  // Reads a consistent snapshot of a collection, a page at a time, and returns its resourceVersion.
  // `options` apply to each page. If the snapshot expires half-way, the ApiError's status is 410.
  std::string List(const std::string& path, const std::function<void(const Json&)>& on_item,
                   const CallOptions& options = {.timeout = std::chrono::minutes(1)});

  // Reports a collection's events until the server ends the watch. An ERROR event is thrown as an
  // ApiError with its code; an event that is malformed or too large, as a plain Error.
  void Watch(const std::string& path, const EventHandler& on_event, const WatchOptions& options);

  // Ends every call in progress, and fails every later one, with an ApiError.
  void Stop();
  bool is_stopped() const;

  // The API server's URL.
  const std::string& server() const;
  // The context's namespace, or the pod's own, or "default".
  const std::string& default_namespace() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// `text`, made safe as one path segment or query value.
std::string Escape(std::string_view text);

}  // namespace slicepack::kube
