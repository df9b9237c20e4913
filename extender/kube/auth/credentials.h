#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "extender/kube/auth/config.h"
#include "extender/kube/auth/exec_plugin.h"
#include "extender/kube/deadline.h"
#include "extender/kube/transport/tls.h"

namespace slicepack::kube {

struct Identity {
  std::string token;
  // Null for plain HTTP. The same object for as long as its PEM stays the same.
  std::shared_ptr<const TlsMaterial> tls;
};

// Keeps the identity current as files rotate and a plugin's credentials expire. Thread-safe.
// One thread renews it for all callers, so a plugin may take longer than any one call's timeout.
class Credentials {
 public:
  // Reads the files and runs the plugin once. Throws Error.
  Credentials(ClusterConfig config, const ConfigSource& source);

  // Waits for a renewal if one is due. Throws Error if it fails and the old identity is of no use,
  // or if `deadline` passes first.
  std::shared_ptr<const Identity> Get(const Deadline& deadline);
  // The server refused `identity`. Many refusals of the same one cause one renewal.
  void Reject(const std::shared_ptr<const Identity>& identity);

 private:
  void Renew(const std::stop_token& stop);
  void RenewOnDemand(const std::stop_token& stop);
  bool IsPluginDue() const;

  const ClusterConfig config_;
  const ConfigSource source_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<const Identity> identity_;
  std::optional<ExecCredential> issued_;  // The plugin's last answer, until it is refused.
  Clock::time_point reread_at_;
  bool renewing_ = false;
  uint64_t renewals_ = 0;
  std::string failure_;  // Why the last renewal failed; empty if it did not.
  std::jthread renewer_;
};

}  // namespace slicepack::kube
