#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "formats/json.h"
#include "model/error.h"

namespace slicepack::kube {

// A call that the API server refused, or that got no answer.
class ApiError : public Error {
 public:
  static constexpr int kNotSent = -1;  // No connection was made.
  static constexpr int kNoReply = 0;  // Sent, perhaps, and then the connection failed or timed out.

  ApiError(int status, const std::string& message) : Error(message), status_(status) {}

  // An HTTP status, kNotSent or kNoReply.
  int status() const { return status_; }
  // Whether a write is known to have had no effect. Otherwise it may have landed, or may yet.
  bool is_definite() const {
    return status_ == kNotSent || (status_ >= 400 && status_ < 500 && status_ != 408);
  }

 private:
  int status_;
};

// Where to find the cluster. An empty `kubeconfig` means $KUBECONFIG, else the pod's service
// account, else ~/.kube/config.
struct ConfigSource {
  std::string kubeconfig;
  std::string context;
};

struct CallOptions {
  std::chrono::milliseconds timeout = std::chrono::seconds(10);  // For the call and its retries.
  bool retry_when_throttled = true;  // On 429, wait as Retry-After says and send again.
};

// JSON calls to the Kubernetes API. Thread-safe; calls run in parallel on pooled connections.
// A `path` starts with "/" and may have a query. Each call throws ApiError.
// A write is sent again only after an answer that says it had no effect (401, 429).
class Client {
 public:
  // Throws Error if the credentials cannot be found or read.
  explicit Client(const ConfigSource& source);
  ~Client();

  Json Get(const std::string& path, const CallOptions& options = {});
  Json Create(const std::string& path, const Json& object, const CallOptions& options = {});
  Json MergePatch(const std::string& path, const Json& patch, const CallOptions& options = {});
  Json Delete(const std::string& path, const CallOptions& options = {});

  // Reads a consistent snapshot of a collection, a page at a time, and returns its resourceVersion.
  std::string List(const std::string& path, const std::function<void(const Json&)>& on_item);

  // Ends every call in progress, and fails every later one, with an ApiError.
  void Stop();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// `text`, made safe as one path segment or query value.
std::string Escape(std::string_view text);

}  // namespace slicepack::kube
