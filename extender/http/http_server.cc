#include "extender/http/http_server.h"

#include <httplib.h>
#include <spdlog/spdlog.h>

#include <optional>
#include <thread>
#include <utility>

#include "extender/http/connections.h"
#include "model/util/error.h"
#include "model/util/string_map.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

using std::chrono_literals::operator""ms;

// Longer than Go's 90 s, so that kube-scheduler closes first and never writes to a closed socket.
constexpr auto kKeepAlive = std::chrono::seconds(120);
constexpr size_t kMaxHeaderBytes = 64 << 10;

// The connection that the calling thread serves.
thread_local HttpConnection* current_connection = nullptr;

class ConnectionStream final : public httplib::Stream {
 public:
  explicit ConnectionStream(HttpConnection& connection) : connection_(connection) {}

  ssize_t read(char* data, size_t size) override { return connection_.Read(data, size); }
  ssize_t write(const char* data, size_t size) override { return connection_.Write(data, size); }
  socket_t socket() const override { return connection_.socket(); }
  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}

 private:
  HttpConnection& connection_;
};

// Runs each task at once: all that one does is to hand over a socket.
struct NoQueue final : httplib::TaskQueue {
  void enqueue(std::function<void()> task) override { task(); }
  void shutdown() override {}
};

// cpp-httplib accepts, parses and routes, but the connections are ours. Those of 0.11 take headers
// of any size, and wake a hundred times a second while idle.
class Router final : public httplib::Server {
 public:
  explicit Router(std::function<void(int socket)> on_accept) : on_accept_(std::move(on_accept)) {
    new_task_queue = [] { return new NoQueue; };
  }

  // Returns whether the connection may be used again.
  bool Answer(httplib::Stream& stream, const std::function<void(httplib::Request&)>& on_headers) {
    bool closed = false;
    return process_request(stream, false, closed, on_headers) && !closed;
  }

 private:
  bool process_and_close_socket(socket_t socket) override {
    on_accept_(socket);
    return true;
  }

  const std::function<void(int socket)> on_accept_;
};

bool IsOnLoopback(int socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof(address);
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  if (address.ss_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<sockaddr_in6*>(&address)->sin6_addr);
  }
  return ntohl(reinterpret_cast<sockaddr_in*>(&address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

void Send(HttpReply reply, httplib::Response& response) {
  response.status = reply.status;
  response.set_content("", reply.content_type);
  response.body = std::move(reply.body);
}

}  // namespace

ListenAddress ListenAddress::Parse(const std::string& text) {
  const size_t colon = text.rfind(':');
  const auto port =
      colon == std::string::npos ? std::nullopt : ParseInteger(text.substr(colon + 1));
  if (!port || *port < 0 || *port > 65535) {
    throw Error("expected HOST:PORT, such as 127.0.0.1:8888, not " + Quoted(text));
  }
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {host.empty() ? "127.0.0.1" : host, static_cast<int>(*port)};
}

class HttpServer::Impl {
 public:
  Impl(const ListenAddress& address, const HttpOptions& options)
      : max_body_bytes_(options.max_body_bytes),
        port_(address.port),
        connections_(options.max_connections, [this](HttpConnection& one) { Serve(one); }) {
    const TlsFiles& files = options.tls;
    if (!files.certificate.empty() || !files.key.empty() || !files.client_ca.empty())
      tls_.emplace(files);
    // The library would read the body of any other request, whole.
    http_.set_pre_routing_handler(
        [this](const httplib::Request& request, httplib::Response& response) {
          using Handled = httplib::Server::HandlerResponse;
          if (request.method == "GET" || request.method == "HEAD" || TakesBody(request))
            return Handled::Unhandled;
          Send(HttpReply::Text(404, "there is no such route"), response);
          return Handled::Handled;
        });
    http_.set_tcp_nodelay(true);
    http_.set_keep_alive_max_count(std::numeric_limits<int>::max());
    http_.set_keep_alive_timeout(kKeepAlive.count());
    http_.set_payload_max_length(max_body_bytes_);
    // Not the default SO_REUSEPORT, which would let two servers share the port and the GPUs.
    http_.set_socket_options([this](socket_t socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
      socket_ = socket;
    });
    if (port_ == 0) {
      port_ = http_.bind_to_any_port(address.host);
    } else if (!http_.bind_to_port(address.host, port_)) {
      port_ = -1;
    }
    if (port_ < 0) {
      throw Error(
          fmt::format("cannot listen on {}:{}: the port is taken, or the address is not "
                      "this machine's",
                      address.host, address.port));
    }
    if (!options.allow_anyone && files.client_ca.empty() && !IsOnLoopback(socket_)) {
      close(socket_);
      throw Error(
          fmt::format("anyone who reaches {}:{} could bind pods; listen on loopback, give "
                      "--tls-cert, --tls-key and --client-ca, or pass --allow-unauthenticated",
                      address.host, address.port));
    }
    // The library's backlog of 5 drops connections in a burst of binds.
    ::listen(socket_, SOMAXCONN);
  }

  void Start() {
    thread_ = std::thread([this] { http_.listen_after_bind(); });
    while (!http_.is_running()) std::this_thread::sleep_for(1ms);
  }

  void Stop() {
    if (!thread_.joinable()) {
      close(socket_);
      return;
    }
    http_.stop();
    thread_.join();
  }

  static HttpReply Run(const HttpServer::Handler& handler, const httplib::Request& request,
                       std::string_view body) {
    current_connection->SetBusy(true);
    HttpReply reply;
    try {
      reply = handler(body);
    } catch (const Error& error) {
      spdlog::warn("bad request to {}: {}", request.path, error.what());
      reply = HttpReply::Text(400, error.what());
    } catch (const std::exception& error) {
      spdlog::error("{} failed: {}", request.path, error.what());
      reply = HttpReply::Text(500, error.what());
    }
    current_connection->SetBusy(false);
    return reply;
  }

  httplib::Server& http() { return http_; }
  void ExpectBodies(const std::string& path) { post_paths_.insert(path); }
  size_t max_body_bytes() const { return max_body_bytes_; }
  int port() const { return port_; }

 private:
  bool TakesBody(const httplib::Request& request) const {
    return request.method == "POST" && post_paths_.contains(request.path);
  }

  void Serve(HttpConnection& connection) {
    current_connection = &connection;
    if (tls_ && !connection.StartTls(tls_->listener())) return connection.Linger();
    ConnectionStream stream(connection);
    for (bool goes_on = true; goes_on && connection.AwaitData(kKeepAlive);) {
      bool is_understood = false;
      connection.Allow(kMaxHeaderBytes);
      goes_on = http_.Answer(stream, [&](httplib::Request& request) {
        request.ranges.clear();  // Each could repeat the whole reply.
        is_understood = TakesBody(request) || (!request.has_header("Transfer-Encoding") &&
                                               !request.has_header("Content-Length"));
        // The allowance leaves room for the framing of a chunked body.
        if (TakesBody(request))
          connection.Allow(max_body_bytes_ + max_body_bytes_ / 4 + kMaxHeaderBytes);
      });
      // Otherwise what is left of this request would be taken for the next.
      if (!is_understood || connection.is_spent()) return connection.Linger();
    }
  }

  const size_t max_body_bytes_;
  int port_;
  socket_t socket_ = INVALID_SOCKET;
  std::optional<ServerTls> tls_;
  StringSet post_paths_;
  Router http_{[this](int socket) { connections_.Add(socket); }};
  Connections connections_;
  std::thread thread_;
};

HttpServer::HttpServer(const ListenAddress& address, const HttpOptions& options)
    : impl_(std::make_unique<Impl>(address, options)) {}
HttpServer::~HttpServer() { impl_->Stop(); }
void HttpServer::Start() { impl_->Start(); }
int HttpServer::port() const { return impl_->port(); }

void HttpServer::Get(const std::string& path, Handler handler, const std::string& parameter) {
  impl_->http().Get(path, [this, parameter, handler = std::move(handler)](
                              const httplib::Request& request, httplib::Response& response) {
    Send(Impl::Run(handler, request, request.get_param_value(parameter)), response);
  });
}

// The body is read here because the library's own limit misses chunked and compressed ones.
void HttpServer::Post(const std::string& path, Handler handler) {
  impl_->ExpectBodies(path);
  impl_->http().Post(path, [this, handler = std::move(handler)](
                               const httplib::Request& request, httplib::Response& response,
                               const httplib::ContentReader& read) {
    const size_t limit = impl_->max_body_bytes();
    std::string body;
    bool too_large = false;
    if (!request.is_multipart_form_data() && read([&](const char* data, size_t size) {
          too_large = body.size() + size > limit;
          if (!too_large) body.append(data, size);
          return !too_large;
        })) {
      return Send(Impl::Run(handler, request, body), response);
    }
    Send(too_large || response.status == 413
             ? HttpReply::Text(413, fmt::format("the body is over {} MiB", limit >> 20))
             : HttpReply::Text(400, "the body is incomplete, or is not JSON"),
         response);
    response.set_header("Connection", "close");
    current_connection->Allow(0);
  });
}

}  // namespace slicepack
