// The client.authentication.k8s.io protocol, by which cloud providers' tools issue credentials.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "extender/kube/auth/config.h"
#include "extender/kube/deadline.h"

namespace slicepack::kube {

// A token, or a certificate with its key, or both.
struct ExecCredential {
  std::string token;
  std::string certificate;
  std::string key;
  std::optional<std::chrono::sys_seconds> expiry;
};

// `authority` is the cluster's CA, in PEM. Throws Error, which never quotes the plugin's output.
ExecCredential RunExecPlugin(const ExecConfig& exec, const Endpoint& endpoint,
                             const std::string& authority, const Deadline& deadline);

// Runs `argv`, found on PATH and with no shell, and returns up to 1 MiB of its standard output.
// It gets our environment plus `env`, our standard error and no input. Throws Error unless it exits
// with 0 before `deadline`, when its process group is killed. The Error quotes no argument.
std::string CaptureOutput(std::vector<std::string> argv,
                          const std::map<std::string, std::string>& env, const Deadline& deadline);

}  // namespace slicepack::kube
