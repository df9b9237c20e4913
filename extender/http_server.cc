#include "extender/http_server.h"

#include <httplib.h>
#include <spdlog/spdlog.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "extender/connections.h"
#include "extender/guarded.h"
#include "model/error.h"
#include "model/text.h"

namespace slicepack {
namespace {

using std::chrono_literals::operator""ms;

// Longer than Go's 90 s, so that kube-scheduler closes first and never writes to a closed socket.
constexpr time_t kKeepAliveSeconds = 120;

// cpp-httplib gives a connection one task for its whole life, so the pool grows with them. At the
// limit it stops accepting, and calls `make_room` until a thread is free.
class GrowingPool final : public httplib::TaskQueue {
 public:
  // void in cpp-httplib 0.11, bool since 0.15.
  using Queued = decltype(std::declval<httplib::TaskQueue&>().enqueue({}));

  explicit GrowingPool(std::function<void()> make_room) : make_room_(std::move(make_room)) {}

  Queued enqueue(std::function<void()> connection) override {
    std::unique_lock lock(mutex_);
    const auto has_room = [&] { return open_ < HttpServer::kMaxConnections; };
    while (!has_room()) {
      lock.unlock();
      make_room_();
      lock.lock();
      closed_.wait_for(lock, 50ms, has_room);
    }
    queue_.push_back(std::move(connection));
    if (++open_ > threads_.size()) threads_.emplace_back([this] { Work(); });
    changed_.notify_one();
    return static_cast<Queued>(true);
  }

  void shutdown() override {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

 private:
  void Work() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
      if (queue_.empty()) return;
      const std::function<void()> connection = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      connection();
      lock.lock();
      --open_;
      closed_.notify_one();
    }
  }

  const std::function<void()> make_room_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable closed_;
  std::deque<std::function<void()>> queue_;
  std::vector<std::thread> threads_;
  size_t open_ = 0;
  bool stopping_ = false;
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

// cpp-httplib 0.11 passes the context by reference, and a current one as a void pointer.
struct TlsSetUp {
  ServerTls& tls;

  bool operator()(SSL_CTX& context) const { return (*this)(&context); }
  bool operator()(void* context) const {
    tls.Serve(static_cast<SSL_CTX*>(context));
    return true;
  }
};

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
      : max_body_bytes_(options.max_body_bytes), port_(address.port) {
    const TlsFiles& files = options.tls;
    if (files.certificate.empty() && files.key.empty() && files.client_ca.empty()) {
      http_ = std::make_unique<httplib::Server>();
    } else {
      http_ = std::make_unique<httplib::SSLServer>(TlsSetUp{tls_.emplace(files)});
    }
    http_->new_task_queue = [this] {
      return new GrowingPool([this] {
        const std::multiset<int> busy = *busy_peers_.Lock();
        CloseStalestConnection(port_, busy);
      });
    };
    http_->set_tcp_nodelay(true);
    http_->set_keep_alive_max_count(std::numeric_limits<int>::max());
    http_->set_keep_alive_timeout(kKeepAliveSeconds);
    http_->set_payload_max_length(max_body_bytes_);
    // Not the default SO_REUSEPORT, which would let two servers share the port and the GPUs.
    http_->set_socket_options([this](socket_t socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
      socket_ = socket;
    });
    if (port_ == 0) {
      port_ = http_->bind_to_any_port(address.host);
    } else if (!http_->bind_to_port(address.host, port_)) {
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
    thread_ = std::thread([this] { http_->listen_after_bind(); });
    while (!http_->is_running()) std::this_thread::sleep_for(1ms);
  }

  void Stop() {
    if (!thread_.joinable()) {
      close(socket_);
      return;
    }
    http_->stop();
    // A reply is written just after its handler returns.
    for (bool busy = true; busy;) {
      busy = !busy_peers_.Lock()->empty();
      std::this_thread::sleep_for(50ms);
    }
    CloseConnections(port_);
    thread_.join();
  }

  HttpReply Run(const HttpServer::Handler& handler, const httplib::Request& request,
                std::string_view body) {
    const auto peer = busy_peers_.Lock()->insert(request.remote_port);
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
    busy_peers_.Lock()->erase(peer);
    return reply;
  }

  httplib::Server& http() { return *http_; }
  size_t max_body_bytes() const { return max_body_bytes_; }
  int port() const { return port_; }

 private:
  const size_t max_body_bytes_;
  int port_;
  socket_t socket_ = INVALID_SOCKET;
  std::optional<ServerTls> tls_;
  std::unique_ptr<httplib::Server> http_;
  Guarded<std::multiset<int>> busy_peers_;  // The port of each client whose handler is running.
  std::thread thread_;
};

HttpServer::HttpServer(const ListenAddress& address, const HttpOptions& options)
    : impl_(std::make_unique<Impl>(address, options)) {}
HttpServer::~HttpServer() { impl_->Stop(); }
void HttpServer::Start() { impl_->Start(); }
int HttpServer::port() const { return impl_->port(); }

void HttpServer::Get(const std::string& path, Handler handler) {
  impl_->http().Get(path, [this, handler = std::move(handler)](const httplib::Request& request,
                                                               httplib::Response& response) {
    Send(impl_->Run(handler, request, {}), response);
  });
}

// The body is read here because the library's own limit misses chunked and compressed ones.
void HttpServer::Post(const std::string& path, Handler handler) {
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
      return Send(impl_->Run(handler, request, body), response);
    }
    Send(too_large || response.status == 413
             ? HttpReply::Text(413, fmt::format("the body is over {} MiB", limit >> 20))
             : HttpReply::Text(400, "the body is incomplete, or is not JSON"),
         response);
    response.set_header("Connection", "close");
  });
}

}  // namespace slicepack
