#include "extender/http_server.h"

#include <httplib.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "model/error.h"
#include "model/text.h"

namespace slicepack {
namespace {

using std::chrono_literals::operator""ms;

// Longer than Go's 90 s, so that kube-scheduler closes first and never writes to a closed socket.
constexpr time_t kKeepAliveSeconds = 120;

// cpp-httplib gives a connection one task for its whole life, so the pool grows with them.
class GrowingPool final : public httplib::TaskQueue {
 public:
  // void in cpp-httplib 0.11, bool since 0.15.
  using Queued = decltype(std::declval<httplib::TaskQueue&>().enqueue({}));

  Queued enqueue(std::function<void()> connection) override {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(connection));
    if (queue_.size() > idle_ && threads_.size() < HttpServer::kMaxConnections) {
      threads_.emplace_back([this] { Work(); });
    }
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
      ++idle_;
      changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
      --idle_;
      if (queue_.empty()) return;
      const std::function<void()> connection = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      connection();
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> queue_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool stopping_ = false;
};

// cpp-httplib neither lists its connections nor ends idle ones when it stops.
void ShutDownSocketsOn(int port) {
  for (int fd = 0; fd < FD_SETSIZE; ++fd) {
    sockaddr_in6 address{};  // The port is at the same offset for IPv4.
    socklen_t size = sizeof(address);
    if (getsockname(fd, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
        (address.sin6_family == AF_INET || address.sin6_family == AF_INET6) &&
        ntohs(address.sin6_port) == port) {
      shutdown(fd, SHUT_RDWR);
    }
  }
}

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

void Send(const HttpReply& reply, httplib::Response& response) {
  response.status = reply.status;
  response.set_content(reply.body, reply.content_type);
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
    http_->new_task_queue = [] { return new GrowingPool; };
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
      busy = handlers_running_ > 0;
      std::this_thread::sleep_for(50ms);
    }
    ShutDownSocketsOn(port_);
    thread_.join();
  }

  HttpReply Run(const HttpServer::Handler& handler, const std::string& path,
                std::string_view body) {
    ++handlers_running_;
    HttpReply reply;
    try {
      reply = handler(body);
    } catch (const Error& error) {
      spdlog::warn("bad request to {}: {}", path, error.what());
      reply = HttpReply::Text(400, error.what());
    } catch (const std::exception& error) {
      spdlog::error("{} failed: {}", path, error.what());
      reply = HttpReply::Text(500, error.what());
    }
    --handlers_running_;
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
  std::atomic<int> handlers_running_ = 0;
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
    Send(impl_->Run(handler, request.path, {}), response);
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
      return Send(impl_->Run(handler, request.path, body), response);
    }
    Send(too_large || response.status == 413
             ? HttpReply::Text(413, fmt::format("the body is over {} MiB", limit >> 20))
             : HttpReply::Text(400, "the body is incomplete, or is not JSON"),
         response);
    response.set_header("Connection", "close");
  });
}

}  // namespace slicepack
