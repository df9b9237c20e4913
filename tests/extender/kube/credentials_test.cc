#include "extender/kube/base64.h"
#include "tests/extender/kube/mock_api.h"

namespace slicepack::kube {
namespace {

using namespace std::chrono_literals;
using Security = MockOptions::Security;

constexpr const char* kExecVersion = "client.authentication.k8s.io/v1";

std::string DataOf(const std::string& file) { return EncodeBase64(FileText(file)); }

// What the server sees of one more call.
Seen Call(MockApi& api, Client& client) {
  api.Script({{}});
  client.Get("/version");
  return api.seen().back();
}

Seen Call(MockApi& api, const ConfigSource& source) {
  Client client(source);
  return Call(api, client);
}

// A user whose plugin is the shell `script`, run in the server's folder.
Json Plugin(const MockApi& api, const std::string& script = "echo >> runs; cat output") {
  std::filesystem::permissions(
      api.folder().Write("plugin", "#!/bin/sh\ncd \"$(dirname \"$0\")\"\n" + script + "\n"),
      std::filesystem::perms::owner_all);
  return {{"exec", {{"apiVersion", kExecVersion}, {"command", "./plugin"}}}};
}

void SetPluginOutput(const MockApi& api, const Json& status) {
  api.folder().Write(
      "output",
      DumpJson({{"apiVersion", kExecVersion}, {"kind", "ExecCredential"}, {"status", status}}));
}

size_t PluginRuns(const MockApi& api) { return FileText(api.folder().path() / "runs").size(); }

TEST(KubeTls, TheGivenCaReplacesTheSystemOnes) {
  MockApi api;
  const ScopedVariable system_cas("SSL_CERT_FILE", api.authority().certificate);
  Client client(api.Source({{"token", kSecret}},
                           {{"certificate-authority", Issue(api.folder(), "other").certificate}}));
  EXPECT_TRUE(Fails(ApiError::kNotSent, "is not trusted", [&] { client.Get("/version"); }));
  EXPECT_TRUE(api.seen().empty());
  EXPECT_EQ(Call(api, api.Source({}, {{"certificate-authority", ""}})).target, "/version");
}

TEST(KubeTls, AnUnknownServerIsAcceptedOnlyIfVerificationIsOff) {
  MockApi api;
  Client client(api.Source({}, {{"certificate-authority", ""}}));
  EXPECT_TRUE(Fails(ApiError::kNotSent, "is not trusted", [&] { client.Get("/version"); }));
  const Json insecure = {{"certificate-authority", ""}, {"insecure-skip-tls-verify", true}};
  EXPECT_EQ(Call(api, api.Source({}, insecure)).server_name, "");
}

TEST(KubeTls, TheCertificateMustNameTheServer) {
  MockApi api({.alt_names = "DNS:api.test"});
  const auto named = [&](const char* name) { return api.Source({}, {{"tls-server-name", name}}); };
  EXPECT_TRUE(
      Fails(ApiError::kNotSent, "IP address mismatch", [&] { Client(named("")).Get("/version"); }));
  EXPECT_TRUE(Fails(ApiError::kNotSent, "hostname mismatch",
                    [&] { Client(named("other.test")).Get("/version"); }));
  EXPECT_EQ(Call(api, named("api.test")).server_name, "api.test");
}

TEST(KubeTls, AClientCertificateIsSentWithItsChain) {
  MockApi api({.security = Security::kMutualTls});
  const KeyPair middle = Issue(api.folder(), "middle", &api.authority());
  const KeyPair leaf = Issue(api.folder(), "leaf", &middle);
  const std::string chain = FileText(leaf.certificate) + FileText(middle.certificate);
  const Json user = {{"client-certificate-data", EncodeBase64(chain)},
                     {"client-key-data", DataOf(leaf.key)}};
  const Json cluster = {{"certificate-authority", ""},
                        {"certificate-authority-data", DataOf(api.authority().certificate)}};
  EXPECT_EQ(Call(api, api.Source(user, cluster)).client_name, "/CN=leaf");
}

TEST(KubeCredentials, UnusableOnesAreRefusedAtTheStart) {
  const MockApi api;
  api.folder().Write("empty", "\n");
  api.folder().Write("text", kSecret);
  const auto start = [&](const Json& user, const Json& cluster = Json::object()) {
    return [source = api.Source(user, cluster)] { const Client client(source); };
  };
  EXPECT_TRUE(Fails("No such file", start({{"tokenFile", "absent"}})));
  EXPECT_TRUE(Fails("not one word", start({{"token", kSecret + "\r\nX-More: 1"}})));
  EXPECT_TRUE(Fails("is empty", start({}, {{"certificate-authority", "empty"}})));
  EXPECT_TRUE(Fails("not a PEM certificate", start({}, {{"certificate-authority", "text"}})));
  EXPECT_TRUE(Fails("not an unencrypted PEM private key",
                    start({{"client-certificate", "ca.crt"}, {"client-key", "text"}})));
  EXPECT_TRUE(Fails("does not belong",
                    start({{"client-certificate", "ca.crt"}, {"client-key", "server.key"}})));
}

TEST(KubeCredentials, AServiceAccountTokenIsReadAgainOn401AndTriedOnce) {
  MockApi api;
  const ScopedVariable list("KUBECONFIG", "");
  const ScopedVariable host("KUBERNETES_SERVICE_HOST", "127.0.0.1");
  const ScopedVariable port("KUBERNETES_SERVICE_PORT", std::to_string(api.port()));
  api.folder().Write("token", "old\n");
  Client client({.service_account_folder = api.folder().path()});
  api.folder().Write("token", kSecret);
  api.Script({Refusal(401, "expired"), {}});
  client.Create("/pods", Json::object());
  EXPECT_EQ(api.seen().at(0).authorization, "Bearer old");
  EXPECT_EQ(api.seen().at(1).authorization, "Bearer " + kSecret);

  api.Script({Refusal(401, "no"), Refusal(401, "bad token " + kSecret)});
  EXPECT_TRUE(Fails(401, "bad token [token]", [&] { client.Get("/pods"); }));
  EXPECT_EQ(api.seen().size(), 4);
}

TEST(KubeCredentials, RotatedFilesAreUsedOnceTheyAreComplete) {
  MockApi api({.security = Security::kMutualTls});
  Issue(api.folder(), "old", &api.authority());
  const KeyPair rotated = Issue(api.folder(), "new", &api.authority());
  api.folder().Write("token", "one");
  ConfigSource source = api.Source(
      {{"client-certificate", "old.crt"}, {"client-key", "old.key"}, {"tokenFile", "token"}});
  source.reread_after = 0ms;
  Client client(source);
  const int first_port = Call(api, client).client_port;

  api.folder().Write("token", "two");
  EXPECT_EQ(Call(api, client).authorization, "Bearer two");
  EXPECT_EQ(Call(api, client).client_port, first_port);
  api.folder().Write("old.crt", FileText(rotated.certificate));
  EXPECT_EQ(Call(api, client).client_name, "/CN=old");
  api.folder().Write("old.key", FileText(rotated.key));
  EXPECT_EQ(Call(api, client).client_name, "/CN=new");
}

TEST(KubeExecPlugin, GetsItsArgumentsEnvironmentAndClusterAsText) {
  MockApi api;
  SetPluginOutput(api, {{"token", "issued"}});
  Json user = Plugin(api, R"(printf '%s|' "$@" "$HOME" > given
printf %s "$KUBERNETES_EXEC_INFO" > info; cat output)");
  user["exec"].update(ParseJson(R"({"args": ["two words", "$HOME; *", 7],
      "env": [{"name": "HOME", "value": "a=b"}], "provideClusterInfo": true})"));
  const Json cluster = ParseJson(R"({"extensions": [
      {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "gpus"}}]})");
  EXPECT_EQ(Call(api, api.Source(user, cluster)).authorization, "Bearer issued");
  EXPECT_EQ(FileText(api.folder().path() / "given"), "two words|$HOME; *|7|a=b|");
  Json spec = ParseJson(FileText(api.folder().path() / "info"))["spec"];
  EXPECT_EQ(spec["interactive"], false);
  EXPECT_EQ(spec["cluster"]["server"], api.url());
  EXPECT_EQ(spec["cluster"]["certificate-authority-data"], DataOf(api.authority().certificate));
  EXPECT_EQ(spec["cluster"]["config"]["audience"], "gpus");
}

TEST(KubeExecPlugin, RunsAgainOnlyOnExpiryOrRefusal) {
  MockApi api;
  SetPluginOutput(api, {{"token", "stale"}, {"expirationTimestamp", "2001-01-01T00:00:00Z"}});
  ConfigSource source = api.Source(Plugin(api));
  source.reread_after = 0ms;
  Client client(source);
  SetPluginOutput(api,
                  {{"token", "fresh"}, {"expirationTimestamp", "9999-01-01T00:00:00.5+02:00"}});
  EXPECT_EQ(Call(api, client).authorization, "Bearer fresh");
  EXPECT_EQ(Call(api, client).authorization, "Bearer fresh");
  EXPECT_EQ(PluginRuns(api), 2);

  SetPluginOutput(api, {{"token", "third"}});
  api.Script({Refusal(401, "revoked")});
  EXPECT_EQ(Call(api, client).authorization, "Bearer third");
  EXPECT_EQ(PluginRuns(api), 3);

  SetPluginOutput(api, Json::object());
  api.Script({Refusal(401, "revoked")});
  EXPECT_TRUE(Fails(ApiError::kNotSent, "neither a token", [&] { client.Get("/version"); }));
  SetPluginOutput(api, {{"token", "mended"}});
  EXPECT_EQ(Call(api, client).authorization, "Bearer mended");
}

TEST(KubeExecPlugin, ARenewalOutlivesTheCallsThatGaveUpOnIt) {
  MockApi api;
  SetPluginOutput(api, {{"token", "stale"}, {"expirationTimestamp", "2001-01-01T00:00:00Z"}});
  Client client(
      api.Source(Plugin(api, "echo >> runs; while [ -e hold ]; do sleep 0.02; done; cat output")));
  const std::string hold = api.folder().Write("hold", "");
  for (int i = 0; i < 2; ++i) {
    EXPECT_TRUE(Fails(ApiError::kNotSent, "waiting for new credentials",
                      [&] { client.Get("/version", {.timeout = 100ms}); }));
  }
  SetPluginOutput(api, {{"token", "fresh"}});
  std::filesystem::remove(hold);
  EXPECT_EQ(Call(api, client).authorization, "Bearer fresh");
  EXPECT_EQ(PluginRuns(api), 2);
}

TEST(KubeExecPlugin, FailuresAreNamedAndItsOutputIsNot) {
  const MockApi api;
  const auto start = [&](const Json& user, std::chrono::milliseconds limit = 60s) {
    ConfigSource source = api.Source(user);
    source.exec_plugin_timeout = limit;
    return [source] { const Client client(source); };
  };
  EXPECT_TRUE(Fails("exited with status 3", start(Plugin(api, "echo " + kSecret + "; exit 3"))));
  EXPECT_TRUE(Fails("did not print an Exec", start(Plugin(api, "echo '\"" + kSecret + "\"'"))));
  EXPECT_TRUE(Fails("did not print an Exec", start(Plugin(api, "echo {}"))));
  EXPECT_TRUE(Fails("more than 1 MiB", start(Plugin(api, "exec yes"))));
  EXPECT_TRUE(Fails("did not finish in time", start(Plugin(api, "sleep 600"), 100ms)));
  SetPluginOutput(api, {{"token", kSecret}, {"expirationTimestamp", "tomorrow"}});
  EXPECT_TRUE(Fails("expirationTimestamp", start(Plugin(api))));
  Json absent = Plugin(api);
  absent["exec"].update({{"command", "./absent"}, {"installHint", "Install it."}});
  EXPECT_TRUE(Fails("No such file or directory. Install it.", start(absent)));
}

}  // namespace
}  // namespace slicepack::kube
