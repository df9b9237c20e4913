// A scripted API server on loopback, and the files that lead a client to it.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "extender/kube/client.h"
#include "tests/support/temp_dir.h"

namespace slicepack::kube {

// Paths of PEM files.
struct KeyPair {
  std::string certificate;
  std::string key;
};

// Makes an EC key and a certificate that can sign others. A null `issuer` makes it self-signed.
KeyPair Issue(const TempDir& folder, const std::string& name, const KeyPair* issuer = nullptr,
              const std::string& alt_names = "");

struct Reply {
  enum class End {
    kComplete,
    kNoReply,  // Hangs up before the status line.
    kCut,      // Hangs up after the chunks.
    kStall,    // Goes silent after the chunks.
    kTrickle,  // Sends spaces for ever.
  };
  int status = 200;
  std::vector<std::string> chunks = {"{}"};
  End end = End::kComplete;
  std::string retry_after;
};

// A refusal with a Status body.
Reply Refusal(int status, const std::string& message, const std::string& retry_after = "");
// A page of objects that have only names.
Reply Page(const std::vector<std::string>& names, const std::string& version,
           const std::string& next = "");

struct Seen {
  std::string method;
  std::string target;
  std::string content_type;
  std::string body;
  std::string authorization;
  std::string server_name;  // From SNI.
  std::string client_name;  // From the client's certificate.
  int client_port = 0;
};

struct MockOptions {
  enum class Security { kNone, kTls, kMutualTls };
  Security security = Security::kTls;
  std::string alt_names = "IP:127.0.0.1";
};

class MockApi {
 public:
  explicit MockApi(const MockOptions& options = {});
  ~MockApi();

  // Each request takes the next reply. Those beyond the script stall.
  void Script(const std::vector<Reply>& replies);
  std::vector<Seen> seen() const;
  [[nodiscard]] bool WaitForRequests(size_t count) const;

  const TempDir& folder() const { return folder_; }
  const KeyPair& authority() const { return authority_; }
  int port() const;
  std::string url() const;
  // Writes a kubeconfig for this server. `cluster` is merged into its cluster entry.
  ConfigSource Source(const Json& user = Json::object(),
                      const Json& cluster = Json::object()) const;

 private:
  class Impl;
  TempDir folder_;
  KeyPair authority_;
  std::unique_ptr<Impl> impl_;
};

// Sets an environment variable, or unsets it if `value` is empty, until destroyed.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::string old_value_;
};

// Every secret in these tests has this in it.
inline const std::string kSecret = "s3cr3t-material";

// Whether `call` throws an Error that has `text` and no secret; or an ApiError with `status` too.
testing::AssertionResult Fails(const std::string& text, const std::function<void()>& call);
testing::AssertionResult Fails(int status, const std::string& text,
                               const std::function<void()>& call);

}  // namespace slicepack::kube
