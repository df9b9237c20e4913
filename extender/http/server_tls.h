#pragma once

#include <memory>
#include <mutex>
#include <string>

struct ssl_ctx_st;  // OpenSSL's SSL_CTX.

namespace slicepack {

// Paths of PEM files.
struct TlsFiles {
  std::string certificate;  // With its intermediates. Empty for plain HTTP.
  std::string key;
  std::string client_ca;  // If set, a caller needs a certificate that this CA signed.
};

// A listener's certificates. Each handshake looks at the files, so a renewal needs no restart.
// While they are unreadable or do not match, the last sound set goes on serving. Thread-safe.
class ServerTls {
 public:
  // Throws Error if the files will not do now.
  explicit ServerTls(TlsFiles files);

  // Returns the context for new connections, which must not outlive this object.
  ssl_ctx_st* listener() const { return listener_.get(); }

 private:
  std::shared_ptr<ssl_ctx_st> Current();

  const TlsFiles files_;
  std::mutex mutex_;
  std::string seen_;  // The files' contents at the last attempt to load them.
  std::shared_ptr<ssl_ctx_st> context_;
  std::shared_ptr<ssl_ctx_st> listener_;
};

}  // namespace slicepack
