#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "extender/kube/auth/config.h"
#include "extender/kube/transport/tls.h"

namespace slicepack::kube {

struct HttpRequest {
  std::string method;
  std::string path;  // With its query, already escaped, and without the server's prefix.
  std::string content_type;
  std::string body;
  std::chrono::milliseconds max_silence{};
  // If set, gets the body of a 2xx reply piece by piece. What it throws ends the exchange.
  std::function<void(std::string_view)> on_data;
};

struct ApiReply {
  int status = 0;  // Or ApiError::kNotSent or kNoReply, with the cause in `body`.
  std::string body;
  std::string retry_after;

  bool ok() const { return status >= 200 && status < 300; }
};

// One kept-alive connection to the API server, made by the first request. Only Abort is
// thread-safe.
class Connection {
 public:
  virtual ~Connection() = default;

  // Sends `request` at most once.
  virtual ApiReply Send(const HttpRequest& request, const std::string& token) = 0;
  // Fails the Send in progress, at any stage after the name lookup. It can miss a socket that is
  // only just being made, so call it again until Send returns.
  virtual void Abort() = 0;
  // Whether the last exchange completed, and the server has not hung up since.
  virtual bool IsReusable() const = 0;
};

// `tls` is null for plain HTTP. Throws Error.
std::unique_ptr<Connection> MakeConnection(const Endpoint& endpoint, const TlsMaterial* tls);

}  // namespace slicepack::kube
