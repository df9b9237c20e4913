#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "extender/kube/auth/config.h"
#include "extender/kube/base64.h"
#include "formats/codec/messages.h"
#include "formats/codec/yaml.h"
#include "model/util/text.h"

namespace slicepack::kube {
namespace {

// A named cluster, user or context.
struct Entry {
  Json fields;
  std::filesystem::path folder;  // Of the file that defines it.
  std::string label;             // For errors.
};
using Entries = std::map<std::string, Entry>;

struct Merged {
  Entries clusters;
  Entries users;
  Entries contexts;
  std::string current_context;
};

// The readers in formats/codec/json.h quote a value of the wrong type. Here it may be a secret.
const Json& Mapping(const Json& value, std::string_view what) {
  if (!value.is_null() && !value.is_object())
    throw Error(fmt::format("{} must be a mapping", what));
  return value;
}

const Json& Sequence(const Json& object, std::string_view key) {
  const Json& value = At(object, key);
  if (!value.is_null() && !value.is_array()) throw Error(fmt::format("{} must be a list", key));
  return value;
}

void AddEntries(const Json& document, const std::string& kind, const std::string& file,
                Entries& entries) {
  for (const Json& item : Sequence(document, kind + "s")) {
    const std::string name = ScalarAt(Mapping(item, "each of " + kind + "s"), "name");
    entries.try_emplace(
        name, Entry{.fields = Mapping(At(item, kind), kind),
                    .folder = std::filesystem::absolute(file).parent_path(),
                    .label = fmt::format("kubeconfig {}: {} {}", file, kind, Quoted(name))});
  }
}

Merged Merge(const std::vector<std::string>& files) {
  Merged merged;
  for (const std::string& file : files) {
    const std::string text = Material{.file = file}.Read();
    Within("kubeconfig " + file, [&] {
      const Json document = ParseYaml(text);
      Mapping(document, "the document");
      AddEntries(document, "cluster", file, merged.clusters);
      AddEntries(document, "user", file, merged.users);
      AddEntries(document, "context", file, merged.contexts);
      if (merged.current_context.empty())
        merged.current_context = ScalarAt(document, "current-context");
    });
  }
  return merged;
}

const Entry& Find(const Entries& entries, const std::string& name, std::string_view kind) {
  if (const auto found = entries.find(name); found != entries.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& [known, entry] : entries) names.push_back(Quoted(known));
  if (names.empty()) names.emplace_back("none");
  throw Error(
      fmt::format("there is no {} {}; defined: {}", kind, Quoted(name), fmt::join(names, ", ")));
}

std::string PathAt(const Entry& entry, std::string_view key) {
  const std::string path = ScalarAt(entry.fields, key);
  return path.empty() ? "" : (entry.folder / path).string();
}

Material PemAt(const Entry& entry, const std::string& key) {
  const auto data = DecodeBase64(ScalarAt(entry.fields, key + "-data"));
  if (!data) throw Error(key + "-data is not base64");
  return data->empty() ? Material{.file = PathAt(entry, key)} : Material{.data = *data};
}

void ReadCluster(const Entry& cluster, ClusterConfig& config) {
  Endpoint& endpoint = config.endpoint;
  endpoint.server = ParseUrl(ScalarAt(cluster.fields, "server"), "server");
  endpoint.tls_server_name = ScalarAt(cluster.fields, "tls-server-name");
  endpoint.skip_tls_verify = BoolAt(cluster.fields, "insecure-skip-tls-verify");
  if (const std::string proxy = ScalarAt(cluster.fields, "proxy-url"); !proxy.empty()) {
    endpoint.proxy = ParseUrl(proxy, "proxy-url");
    if (endpoint.proxy->tls) throw Error("proxy-url is supported only with http://");
  }
  if (!endpoint.server.tls) return;
  config.authority = PemAt(cluster, "certificate-authority");
  if (endpoint.skip_tls_verify && !config.authority.empty()) {
    throw Error("insecure-skip-tls-verify and a certificate-authority exclude each other");
  }
}

std::string ExecExtension(const Entry& cluster) {
  for (const Json& item : Sequence(cluster.fields, "extensions")) {
    if (ScalarAt(Mapping(item, "each of extensions"), "name") ==
        "client.authentication.k8s.io/exec") {
      return DumpJson(At(item, "extension"));
    }
  }
  return "";
}

ExecConfig ReadExec(const Json& fields, const std::filesystem::path& folder) {
  ExecConfig exec{.api_version = ScalarAt(fields, "apiVersion"),
                  .command = ScalarAt(fields, "command"),
                  .install_hint = ScalarAt(fields, "installHint"),
                  .provide_cluster_info = BoolAt(fields, "provideClusterInfo")};
  if (exec.api_version != "client.authentication.k8s.io/v1" &&
      exec.api_version != "client.authentication.k8s.io/v1beta1") {
    throw Error("exec.apiVersion must be client.authentication.k8s.io/v1 or v1beta1, not " +
                Quoted(exec.api_version));
  }
  if (exec.command.empty()) throw Error("exec.command is missing");
  if (exec.command.find('/') != std::string::npos) exec.command = (folder / exec.command).string();
  if (ScalarAt(fields, "interactiveMode") == "Always") {
    throw Error("exec.interactiveMode is Always, but slicepack gives a plugin no terminal");
  }
  for (const Json& arg : Sequence(fields, "args")) exec.args.push_back(ScalarText(arg, "args"));
  for (const Json& variable : Sequence(fields, "env")) {
    const std::string name = ScalarAt(Mapping(variable, "each of env"), "name");
    if (name.empty()) throw Error("each of exec.env needs a name");
    exec.env[name] = ScalarAt(variable, "value");
  }
  return exec;
}

// Ignoring one of these would act as somebody else than the file says.
void RefuseUnsupported(const Json& user) {
  for (const char* key : {"auth-provider", "username", "password", "as", "as-uid", "as-groups"}) {
    const Json& value = At(user, key);
    if (value.empty() || value == "") continue;
    throw Error(fmt::format(
        "{} is not supported; use a token, a client certificate or an exec plugin", key));
  }
}

void ReadUser(const Entry& user, ClusterConfig& config) {
  RefuseUnsupported(user.fields);
  config.token.file = PathAt(user, "tokenFile");
  if (config.token.empty()) config.token.data = ScalarAt(user.fields, "token");
  config.certificate = PemAt(user, "client-certificate");
  config.key = PemAt(user, "client-key");
  if (config.certificate.empty() != config.key.empty()) {
    throw Error("client-certificate and client-key must be given together");
  }
  const Json& exec = Mapping(At(user.fields, "exec"), "exec");
  if (!exec.is_null() && config.token.empty() && config.certificate.empty()) {
    config.exec = ReadExec(exec, user.folder);
  }
}

}  // namespace

ClusterConfig ReadKubeconfig(const std::vector<std::string>& files, const std::string& context) {
  const Merged merged = Merge(files);
  ClusterConfig config;
  const Entry* cluster = nullptr;
  const Entry* user = nullptr;
  Within(fmt::format("kubeconfig {}", fmt::join(files, ":")), [&] {
    const std::string& name = context.empty() ? merged.current_context : context;
    if (name.empty()) throw Error("current-context is not set, and no context was chosen");
    const Json& fields = Find(merged.contexts, name, "context").fields;
    cluster = &Find(merged.clusters, ScalarAt(fields, "cluster"), "cluster");
    if (!ScalarAt(fields, "user").empty())
      user = &Find(merged.users, ScalarAt(fields, "user"), "user");
    if (!ScalarAt(fields, "namespace").empty())
      config.default_namespace = ScalarAt(fields, "namespace");
  });
  Within(cluster->label, [&] { ReadCluster(*cluster, config); });

  const Endpoint& endpoint = config.endpoint;
  const bool is_private = endpoint.server.tls || (endpoint.server.is_loopback() && !endpoint.proxy);
  if (user != nullptr && is_private) Within(user->label, [&] { ReadUser(*user, config); });
  if (config.exec) {
    Within(cluster->label, [&] { config.exec->cluster_extension = ExecExtension(*cluster); });
  }
  return config;
}

}  // namespace slicepack::kube
