#include "extender/kube/auth/exec_plugin.h"

#include <fmt/core.h>

#include <cctype>
#include <ctime>
#include <nlohmann/json.hpp>

#include "extender/kube/base64.h"
#include "model/util/text.h"

namespace slicepack::kube {
namespace {

Json ClusterInfo(const ExecConfig& exec, const Endpoint& endpoint, const std::string& authority) {
  Json cluster = {{"server", endpoint.server.ToString()}};
  if (!authority.empty()) cluster["certificate-authority-data"] = EncodeBase64(authority);
  if (!endpoint.tls_server_name.empty()) cluster["tls-server-name"] = endpoint.tls_server_name;
  if (endpoint.skip_tls_verify) cluster["insecure-skip-tls-verify"] = true;
  if (endpoint.proxy) cluster["proxy-url"] = endpoint.proxy->ToString();
  if (!exec.cluster_extension.empty()) cluster["config"] = ParseJson(exec.cluster_extension);
  return cluster;
}

std::chrono::sys_seconds ParseExpiry(const std::string& text) {
  std::tm time{};
  std::tm zone{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time);
  if (rest != nullptr) {
    while (*rest == '.' || std::isdigit(static_cast<unsigned char>(*rest)) != 0) ++rest;
    rest = strptime(rest, "%z", &zone);
  }
  if (rest == nullptr || *rest != '\0') {
    throw Error("gave an expirationTimestamp that is not like 2030-01-02T15:04:05Z");
  }
  return std::chrono::sys_seconds(std::chrono::seconds(timegm(&time) - zone.tm_gmtoff));
}

ExecCredential ReadCredential(const std::string& output, const std::string& api_version) {
  ExecCredential credential;
  std::string version;
  std::string expiry;
  try {
    const Json document = ParseJson(output);
    const Json& status = ObjectAt(document, "status");
    if (StringAt(document, "kind") == "ExecCredential") version = StringAt(document, "apiVersion");
    expiry = StringAt(status, "expirationTimestamp");
    credential = {.token = StringAt(status, "token"),
                  .certificate = StringAt(status, "clientCertificateData"),
                  .key = StringAt(status, "clientKeyData")};
  } catch (const Error&) {
    throw Error("did not print an ExecCredential in JSON");  // The cause may quote a secret.
  }
  if (version != api_version) throw Error("did not print an ExecCredential of " + api_version);
  if (credential.certificate.empty() != credential.key.empty()) {
    throw Error("gave only one of clientCertificateData and clientKeyData");
  }
  if (credential.token.empty() && credential.key.empty()) {
    throw Error("gave neither a token nor a certificate");
  }
  if (!expiry.empty()) credential.expiry = ParseExpiry(expiry);
  return credential;
}

}  // namespace

ExecCredential RunExecPlugin(const ExecConfig& exec, const Endpoint& endpoint,
                             const std::string& authority, const Deadline& deadline) {
  Json info = {{"apiVersion", exec.api_version},
               {"kind", "ExecCredential"},
               {"spec", {{"interactive", false}}}};
  if (exec.provide_cluster_info) info["spec"]["cluster"] = ClusterInfo(exec, endpoint, authority);
  std::map<std::string, std::string> env = exec.env;
  env["KUBERNETES_EXEC_INFO"] = DumpJson(info);
  std::vector<std::string> argv = exec.args;
  argv.insert(argv.begin(), exec.command);
  try {
    return ReadCredential(CaptureOutput(std::move(argv), env, deadline), exec.api_version);
  } catch (const Error& error) {
    const std::string_view cause = error.what();
    const bool show_hint = cause.starts_with("cannot be run") && !exec.install_hint.empty();
    throw Error(fmt::format("the credential plugin {} {}{}{}", exec.command, cause,
                            show_hint ? ". " : "", show_hint ? Trim(exec.install_hint) : ""));
  }
}

}  // namespace slicepack::kube
