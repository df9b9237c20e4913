#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "extender/http/server_tls.h"

namespace slicepack {

struct HttpReply {
  int status = 200;
  std::string body;
  // The charset also keeps cpp-httplib from compressing, which costs more than it saves on
  // loopback.
  std::string content_type = "application/json; charset=utf-8";

  static HttpReply Text(int status, std::string_view line) {
    return {status, std::string(line) + "\n", "text/plain; charset=utf-8"};
  }
};

struct ListenAddress {
  std::string host;
  int port = 0;  // 0 takes any free one.

  // Reads HOST:PORT, [IPV6]:PORT or :PORT (loopback), or throws Error.
  static ListenAddress Parse(const std::string& text);
};

struct HttpOptions {
  TlsFiles tls;
  // Without this, a listener beyond loopback must ask for client certificates.
  bool allow_anyone = false;
  size_t max_body_bytes = size_t{256} << 20;
  // At this limit, a new connection replaces the idle one that has gone longest without a reply.
  size_t max_connections = 400;
};

// cpp-httplib, set up for kube-scheduler: connections stay open, and each has a thread of its own,
// so that idle ones and slow binds never delay a filter call.
class HttpServer {
 public:
  // Handlers run in parallel. An Error from one is the caller's fault, and is answered with 400.
  using Handler = std::function<HttpReply(std::string_view body)>;

  // Takes the port, or throws Error.
  explicit HttpServer(const ListenAddress& address, const HttpOptions& options = {});
  // Stops listening, lets running handlers answer, and closes every connection.
  ~HttpServer();

  // In the place of a body, the handler gets the query's value for `parameter`, or "".
  void Get(const std::string& path, Handler handler, const std::string& parameter = "");
  void Post(const std::string& path, Handler handler);
  // Starts to answer, in the background. Add the routes first.
  void Start();

  int port() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace slicepack
