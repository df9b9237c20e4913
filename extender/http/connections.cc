#include "extender/http/connections.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace slicepack {
namespace {

constexpr auto kRecheck = std::chrono::milliseconds(50);
// Time enough for a new connection's handshake and first request.
constexpr auto kSpared = std::chrono::milliseconds(250);

// A socket with a timeout is interrupted even by SIGSTOP and SIGCONT.
template <typename Call>
ssize_t Uninterrupted(const Call& call) {
  while (true) {
    errno = 0;
    const ssize_t result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

bool BecomesReadable(int socket, std::chrono::milliseconds patience) {
  pollfd wanted{socket, POLLIN};
  return Uninterrupted([&] { return poll(&wanted, 1, static_cast<int>(patience.count())); }) > 0;
}

}  // namespace

HttpConnection::~HttpConnection() { close(socket_); }

bool HttpConnection::StartTls(SSL_CTX* context) {
  ERR_clear_error();
  tls_.reset(SSL_new(context), SSL_free);
  return tls_ && SSL_set_fd(tls_.get(), socket_) == 1 &&
         Uninterrupted([&] { return SSL_accept(tls_.get()); }) == 1;
}

bool HttpConnection::AwaitData(std::chrono::seconds patience) {
  return begin_ < end_ || (tls_ && SSL_has_pending(tls_.get()) == 1) ||
         BecomesReadable(socket_, patience);
}

ssize_t HttpConnection::Read(char* data, size_t size) {
  if (is_spent()) return -1;
  if (begin_ == end_) {
    const ssize_t received = Uninterrupted([&] {
      return tls_ ? SSL_read(tls_.get(), buffer_.data(), static_cast<int>(buffer_.size()))
                  : recv(socket_, buffer_.data(), buffer_.size(), 0);
    });
    if (received <= 0) return received;
    begin_ = 0;
    end_ = received;
  }
  size = std::min({size, end_ - begin_, allowed_});
  std::copy_n(&buffer_[begin_], size, data);
  begin_ += size;
  allowed_ -= size;
  return static_cast<ssize_t>(size);
}

ssize_t HttpConnection::Write(const char* data, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t sent = Uninterrupted([&] {
      return tls_ ? SSL_write(tls_.get(), data + done, static_cast<int>(size - done))
                  : send(socket_, data + done, size - done, MSG_NOSIGNAL);
    });
    if (sent <= 0) return -1;
    done += sent;
  }
  return static_cast<ssize_t>(size);
}

void HttpConnection::Linger() {
  constexpr auto kMoment = std::chrono::seconds(1);
  shutdown(socket_, SHUT_WR);
  const Time end = Clock::now() + kMoment;
  while (Clock::now() < end && BecomesReadable(socket_, kMoment) &&
         recv(socket_, buffer_.data(), buffer_.size(), 0) > 0) {
  }
}

void HttpConnection::SetBusy(bool busy) {
  answered_ = Clock::now();
  busy_ = busy;
}

void HttpConnection::Interrupt() const { shutdown(socket_, SHUT_RDWR); }

Connections::~Connections() {
  std::unique_lock lock(mutex_);
  // A reply is written just after its handler returns.
  for (bool busy = true; busy;) {
    busy = std::ranges::any_of(open_, [](const Entry& one) { return one.connection->is_busy(); });
    closed_.wait_for(lock, kRecheck, [&] { return open_.empty(); });
  }
  for (const Entry& entry : open_) entry.connection->Interrupt();
  closed_.wait(lock, [&] { return open_.empty(); });
  ended_.clear();
}

void Connections::Add(int socket) {
  std::unique_lock lock(mutex_);
  const auto has_room = [&] { return open_.size() < most_; };
  while (!has_room()) {
    InterruptStalest();
    closed_.wait_for(lock, kRecheck, has_room);
  }
  ended_.clear();
  const auto entry = open_.emplace(open_.end());
  entry->connection.emplace(socket);
  entry->thread = std::jthread([this, entry] {
    serve_(*entry->connection);
    const std::lock_guard ending(mutex_);
    entry->connection.reset();
    ended_.splice(ended_.end(), open_, entry);
    closed_.notify_all();
  });
}

void Connections::InterruptStalest() {
  const HttpConnection* stalest = nullptr;
  Time earliest = Clock::now() - kSpared;
  for (const Entry& entry : open_) {
    const HttpConnection& connection = *entry.connection;
    if (connection.is_busy() || connection.answered() >= earliest) continue;
    earliest = connection.answered();
    stalest = &connection;
  }
  if (stalest != nullptr) stalest->Interrupt();
}

}  // namespace slicepack
