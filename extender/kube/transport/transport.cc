#include "extender/kube/transport/transport.h"

namespace slicepack::kube {
namespace {

constexpr size_t kMaxIdle = 64;
// Below the 60 s after which load balancers commonly drop a connection without a word.
constexpr std::chrono::seconds kMaxIdleTime(30);

const char* Why(const Deadline& deadline) {
  return deadline.stop.stop_requested() ? "stopped" : "timed out";
}

}  // namespace

ApiReply Transport::Send(const HttpRequest& request, const Identity& identity,
                         const Deadline& deadline) {
  if (deadline.is_spent()) return {ApiError::kNotSent, Why(deadline)};
  if (auto pooled = TakeIdle(identity)) {
    ApiReply reply = SendOn(std::move(pooled), request, identity, deadline);
    const bool repeatable = request.method == "GET" && !request.on_data && !deadline.is_spent();
    if (reply.status != ApiError::kNoReply || !repeatable) return reply;
  }
  std::unique_ptr<Connection> fresh;
  try {
    fresh = MakeConnection(endpoint_, identity.tls.get());
  } catch (const Error& error) {
    return {ApiError::kNotSent, error.what()};
  }
  return SendOn(std::move(fresh), request, identity, deadline);
}

ApiReply Transport::SendOn(std::unique_ptr<Connection> connection, const HttpRequest& request,
                           const Identity& identity, const Deadline& deadline) {
  ApiReply reply;
  {
    const Watchdog::Guard guard(watchdog_, deadline, [&] { connection->Abort(); });
    reply = connection->Send(request, identity.token);
  }
  if (reply.status <= 0 && deadline.is_spent()) reply.body = Why(deadline) + (": " + reply.body);

  std::vector<Idle> suspect;  // Closed after the lock is released.
  const std::lock_guard lock(mutex_);
  if (reply.status == ApiError::kNoReply && !deadline.stop.stop_requested()) {
    // The others may lead to the same dead server, and each would cost a write its timeout.
    suspect.swap(idle_);
  } else if (connection->IsReusable() && idle_.size() < kMaxIdle) {
    idle_.push_back({std::move(connection), identity.tls, Clock::now()});
  }
  return reply;
}

std::unique_ptr<Connection> Transport::TakeIdle(const Identity& identity) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point oldest = Clock::now() - kMaxIdleTime;
  std::erase_if(idle_,
                [&](const Idle& idle) { return idle.since < oldest || idle.tls != identity.tls; });
  while (!idle_.empty()) {
    std::unique_ptr<Connection> connection = std::move(idle_.back().connection);
    idle_.pop_back();
    if (connection->IsReusable()) return connection;
  }
  return nullptr;
}

}  // namespace slicepack::kube
