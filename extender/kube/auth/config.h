// Finding the cluster: what a kubeconfig or a service account says, with no secret file read yet.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "extender/kube/client.h"
#include "extender/kube/transport/url.h"

namespace slicepack::kube {

// A value given in place, or in a file that may be rotated. At most one of the two is set.
struct Material {
  std::string data;
  std::string file;

  bool empty() const { return data.empty() && file.empty(); }
  // Throws Error if the file cannot be read.
  std::string Read() const;
};

struct ExecConfig {
  std::string api_version;
  std::string command;
  std::vector<std::string> args;
  std::map<std::string, std::string> env;
  std::string install_hint;
  bool provide_cluster_info = false;
  std::string cluster_extension;  // JSON that the cluster entry holds for the plugin, or empty.
};

struct Endpoint {
  Url server;
  std::optional<Url> proxy;
  std::string tls_server_name;  // Empty: the server's host.
  bool skip_tls_verify = false;
};

struct ClusterConfig {
  Endpoint endpoint;
  Material authority;  // Empty: the system's CAs.
  Material token;
  Material certificate;
  Material key;
  std::optional<ExecConfig> exec;
  std::string default_namespace = "default";
};

// Follows the order that ConfigSource gives. Throws Error.
ClusterConfig LoadConfig(const ConfigSource& source);

// Merges `files` as kubectl does: the first to define a name, or the current context, wins.
// An empty `context` means the current one. Throws Error, which never quotes a credential.
ClusterConfig ReadKubeconfig(const std::vector<std::string>& files, const std::string& context);

}  // namespace slicepack::kube
