#include "extender/kube/auth/config.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <system_error>

#include "model/util/text.h"

namespace slicepack::kube {
namespace {

constexpr size_t kMaxFileBytes = size_t{64} << 20;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// A file that may exist but is out of reach counts, so that reading it reports why.
bool IsMissing(const std::string& file) {
  std::error_code error;
  return !std::filesystem::exists(file, error) && !error;
}

ClusterConfig InClusterConfig(std::string host, const std::string& folder) {
  if (host.find(':') != std::string::npos && !host.starts_with('[')) host = "[" + host + "]";
  const std::string port = Variable("KUBERNETES_SERVICE_PORT");
  ClusterConfig config;
  config.endpoint.server = ParseUrl(port.empty() ? host : host + ":" + port,
                                    "KUBERNETES_SERVICE_HOST with KUBERNETES_SERVICE_PORT");
  config.token.file = folder + "/token";
  config.authority.file = folder + "/ca.crt";
  if (const Material name{.file = folder + "/namespace"}; !IsMissing(name.file)) {
    config.default_namespace = Trim(name.Read());
  }
  return config;
}

std::vector<std::string> ExistingFiles(const std::string& list) {
  std::vector<std::string> files = Split(list, ":");
  std::erase_if(files, IsMissing);
  if (files.empty()) throw Error(fmt::format("no file in KUBECONFIG={} exists", list));
  return files;
}

}  // namespace

std::string Material::Read() const {
  if (file.empty()) return data;
  const auto close = [](FILE* open) { std::fclose(open); };
  const std::unique_ptr<FILE, decltype(close)> stream(std::fopen(file.c_str(), "rbe"), close);
  std::string text;
  char block[4096];
  while (stream && text.size() <= kMaxFileBytes) {
    const size_t size = std::fread(block, 1, sizeof block, stream.get());
    if (size == 0) break;
    text.append(block, size);
  }
  if (!stream || std::ferror(stream.get()) != 0) {
    throw Error(fmt::format("cannot read {}: {}", file, std::generic_category().message(errno)));
  }
  if (text.size() > kMaxFileBytes) throw Error(file + " is larger than 64 MiB");
  return text;
}

ClusterConfig LoadConfig(const ConfigSource& source) {
  if (!source.kubeconfig.empty()) return ReadKubeconfig({source.kubeconfig}, source.context);
  if (const std::string list = Variable("KUBECONFIG"); !list.empty()) {
    return ReadKubeconfig(ExistingFiles(list), source.context);
  }
  const std::string host = Variable("KUBERNETES_SERVICE_HOST");
  const bool wants_service_account = !host.empty() && source.context.empty();
  const std::string token = source.service_account_folder + "/token";
  if (wants_service_account && !IsMissing(token)) {
    return InClusterConfig(host, source.service_account_folder);
  }
  const std::string home_config = Variable("HOME") + "/.kube/config";
  if (!IsMissing(home_config)) return ReadKubeconfig({home_config}, source.context);
  if (wants_service_account) {
    throw Error(fmt::format(
        "this pod has no service account token at {}: set automountServiceAccountToken to true",
        token));
  }
  throw Error(
      fmt::format("no cluster found: pass --kubeconfig, set KUBECONFIG, create {} or run in a pod",
                  home_config));
}

}  // namespace slicepack::kube
