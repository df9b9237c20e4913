#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "extender/kube/reflector.h"
#include "model/node.h"

namespace slicepack::agent {

// Follows what the GPU Operator is doing to one Node. Thread-safe.
class MaintenanceWatch {
 public:
  MaintenanceWatch(kube::Client& client, const std::string& node);

  // Waits for at most `longest`, until the Node is first read or its maintenance changes. Returns
  // the maintenance, which is kNone for as long as the Node cannot be read.
  Maintenance Await(std::chrono::duration<double> longest, const std::stop_token& stop);

 private:
  void Note(Maintenance maintenance);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<Maintenance> maintenance_;
  bool has_news_ = false;
  kube::Reflector reflector_;
};

}  // namespace slicepack::agent
