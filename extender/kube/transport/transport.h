#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "extender/kube/auth/credentials.h"
#include "extender/kube/deadline.h"
#include "extender/kube/transport/connection.h"
#include "extender/kube/transport/watchdog.h"

namespace slicepack::kube {

// HTTP exchanges on a pool of connections. Thread-safe. An exchange never waits for another: if no
// connection is idle, it makes one.
class Transport {
 public:
  explicit Transport(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  // Sends a write at most once. A GET is repeated if a pooled connection turns out to be dead.
  ApiReply Send(const HttpRequest& request, const Identity& identity, const Deadline& deadline);

 private:
  struct Idle {
    std::unique_ptr<Connection> connection;
    std::shared_ptr<const TlsMaterial> tls;
    Clock::time_point since;
  };

  ApiReply SendOn(std::unique_ptr<Connection> connection, const HttpRequest& request,
                  const Identity& identity, const Deadline& deadline);
  // Takes an idle connection out of the pool. Returns null if none is fit for use.
  std::unique_ptr<Connection> TakeIdle(const Identity& identity);

  const Endpoint endpoint_;
  Watchdog watchdog_;
  std::mutex mutex_;
  std::vector<Idle> idle_;  // Oldest first.
};

}  // namespace slicepack::kube
