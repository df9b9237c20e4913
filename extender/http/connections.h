#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "extender/util/clock.h"

struct ssl_ctx_st;  // OpenSSL's SSL_CTX and SSL.
struct ssl_st;

namespace slicepack {

// An accepted socket, which lets a client send only as much as it has been allowed. One thread
// reads and writes; any may call the last four.
class HttpConnection {
 public:
  // Owns `socket`, whose timeouts bound each read and write.
  explicit HttpConnection(int socket) : socket_(socket) {}
  ~HttpConnection();

  // Returns whether the handshake succeeded.
  bool StartTls(ssl_ctx_st* context);
  // Sleeps until there is something to read. Returns false if nothing came.
  bool AwaitData(std::chrono::seconds patience);

  void Allow(size_t bytes) { allowed_ = bytes; }
  bool is_spent() const { return allowed_ == 0; }
  // These work like recv and send, but reading fails past the allowance.
  ssize_t Read(char* data, size_t size);
  ssize_t Write(const char* data, size_t size);
  // Discards what the client sends for a moment more. Closing at once could lose it the reply.
  void Linger();
  int socket() const { return socket_; }

  void SetBusy(bool busy);
  bool is_busy() const { return busy_; }
  // When its last handler returned, or else when it was accepted.
  Time answered() const { return answered_; }
  // Makes every read and write fail.
  void Interrupt() const;

 private:
  const int socket_;
  std::shared_ptr<ssl_st> tls_;
  size_t allowed_ = 0;
  std::array<char, 16384> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  std::atomic<bool> busy_ = false;
  std::atomic<Time> answered_ = Clock::now();
};

// A listener's connections, each on a thread of its own.
class Connections {
 public:
  Connections(size_t most, std::function<void(HttpConnection&)> serve)
      : most_(most), serve_(std::move(serve)) {}
  // Lets running handlers answer, and then closes them all.
  ~Connections();

  // Serves `socket`. At the limit it waits, and closes the connection that has gone longest without
  // a reply, but never one that is new, just answered or busy.
  void Add(int socket);

 private:
  struct Entry {
    std::optional<HttpConnection> connection;
    std::jthread thread;
  };

  void InterruptStalest();

  const size_t most_;
  const std::function<void(HttpConnection&)> serve_;
  std::mutex mutex_;
  std::condition_variable closed_;
  std::list<Entry> open_;
  std::list<Entry> ended_;  // Their threads are yet to be joined.
};

}  // namespace slicepack
