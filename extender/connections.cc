#include "extender/connections.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

namespace slicepack {
namespace {

// Time enough for a new connection's handshake and first request.
constexpr uint32_t kSparedMs = 250;

// The port that getsockname or getpeername reports, or 0.
int SocketPort(int fd, decltype(getsockname)* get_address) {
  sockaddr_in6 address{};  // The port is at the same offset for IPv4.
  socklen_t size = sizeof(address);
  const bool known = get_address(fd, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
                     (address.sin6_family == AF_INET || address.sin6_family == AF_INET6);
  return known ? ntohs(address.sin6_port) : 0;
}

void ForEachSocket(int port, const std::function<void(int fd)>& visit) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error)) {
    const int fd = std::stoi(entry.path().filename());
    if (SocketPort(fd, getsockname) == port) visit(fd);
  }
}

// Through a copy, since the number may by now belong to another socket.
void ShutDownIfFrom(int fd, int port, int peer) {
  const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return;
  if (SocketPort(copy, getsockname) == port && SocketPort(copy, getpeername) == peer) {
    shutdown(copy, SHUT_RDWR);
  }
  close(copy);
}

}  // namespace

void CloseConnections(int port) {
  ForEachSocket(port, [&](int fd) { ShutDownIfFrom(fd, port, SocketPort(fd, getpeername)); });
}

void CloseStalestConnection(int port, const std::multiset<int>& busy) {
  struct {
    int fd = -1;
    int peer = 0;
    uint32_t silent_ms = kSparedMs;
  } stalest;
  ForEachSocket(port, [&](int fd) {
    tcp_info info{};
    socklen_t size = sizeof(info);
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size);
    if (info.tcpi_state != TCP_ESTABLISHED || info.tcpi_last_data_sent <= stalest.silent_ms) return;
    const int peer = SocketPort(fd, getpeername);
    if (!busy.contains(peer)) stalest = {fd, peer, info.tcpi_last_data_sent};
  });
  ShutDownIfFrom(stalest.fd, port, stalest.peer);
}

}  // namespace slicepack
