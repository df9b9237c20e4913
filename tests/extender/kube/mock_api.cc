#include "tests/extender/kube/mock_api.h"

#include <httplib.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <thread>

#include "tests/support/eventually.h"
#include "tests/support/process.h"

namespace slicepack::kube {
namespace {

using Security = MockOptions::Security;

SSL* SessionOf(const httplib::Request& request) {
  return const_cast<SSL*>(static_cast<const SSL*>(request.ssl));
}

Seen Observe(const httplib::Request& request) {
  Seen seen{.method = request.method,
            .target = request.target,
            .content_type = request.get_header_value("Content-Type"),
            .body = request.body,
            .authorization = request.get_header_value("Authorization"),
            .client_port = request.remote_port};
  const SSL* session = SessionOf(request);
  if (session == nullptr) return seen;
  if (const char* name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name)) {
    seen.server_name = name;
  }
  if (const X509* peer = SSL_get0_peer_certificate(session)) {
    char name[256];
    seen.client_name = X509_NAME_oneline(X509_get_subject_name(peer), name, sizeof name);
  }
  return seen;
}

void SetVariable(const std::string& name, const std::string& value) {
  value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
}

}  // namespace

KeyPair Issue(const TempDir& folder, const std::string& name, const KeyPair* issuer,
              const std::string& alt_names) {
  KeyPair pair{folder.path() / (name + ".crt"), folder.path() / (name + ".key")};
  Argv argv = {"openssl", "req", "-x509", "-nodes", "-config", "/dev/null", "-subj", "/CN=" + name};
  argv.insert(argv.end(), {"-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"});
  argv.insert(argv.end(), {"-out", pair.certificate, "-keyout", pair.key});
  argv.insert(argv.end(), {"-addext", "basicConstraints=CA:TRUE"});
  if (issuer != nullptr)
    argv.insert(argv.end(), {"-CA", issuer->certificate, "-CAkey", issuer->key});
  if (!alt_names.empty()) argv.insert(argv.end(), {"-addext", "subjectAltName=" + alt_names});
  if (const RunResult result = RunProgram(argv); result.exit_code != 0) throw Error(result.err);
  return pair;
}

Reply Refusal(int status, const std::string& message, const std::string& retry_after) {
  return {.status = status,
          .chunks = {DumpJson({{"kind", "Status"}, {"code", status}, {"message", message}})},
          .retry_after = retry_after};
}

Reply Page(const std::vector<std::string>& names, const std::string& version,
           const std::string& next) {
  Json page = {{"metadata", {{"resourceVersion", version}, {"continue", next}}},
               {"items", Json::array()}};
  for (const std::string& name : names) page["items"].push_back({{"metadata", {{"name", name}}}});
  return {.chunks = {DumpJson(page)}};
}

class MockApi::Impl {
 public:
  Impl(std::unique_ptr<httplib::Server> server, const std::string& scheme)
      : server_(std::move(server)) {
    const httplib::Server::Handler handler = [this](const auto& request, auto& response) {
      Answer(request, response);
    };
    server_->Get(".*", handler).Post(".*", handler).Patch(".*", handler).Delete(".*", handler);
    server_->set_tcp_nodelay(true).set_keep_alive_max_count(1000).set_keep_alive_timeout(1);
    port = server_->bind_to_any_port("127.0.0.1");
    url = scheme + "://127.0.0.1:" + std::to_string(port);
    thread_ = std::jthread([this] { server_->listen_after_bind(); });
    EXPECT_TRUE(Eventually([this] { return server_->is_running(); }));
  }
  ~Impl() {
    closing_ = true;
    server_->stop();
  }

  int port;
  std::string url;
  std::mutex mutex;
  std::deque<Reply> script;
  std::vector<Seen> seen;

 private:
  Reply NextReply(const httplib::Request& request) {
    const std::lock_guard lock(mutex);
    seen.push_back(Observe(request));
    if (script.empty()) return {.chunks = {}, .end = Reply::End::kStall};
    Reply reply = script.front();
    script.pop_front();
    return reply;
  }

  void Answer(const httplib::Request& request, httplib::Response& response) {
    const Reply reply = NextReply(request);
    if (reply.end == Reply::End::kNoReply) {
      SSL_shutdown(SessionOf(request));
      shutdown(SSL_get_fd(SessionOf(request)), SHUT_RDWR);
    }
    response.status = reply.status;
    if (!reply.retry_after.empty()) response.set_header("Retry-After", reply.retry_after);
    response.set_chunked_content_provider(
        "application/json",
        [this, reply](size_t /*offset*/, httplib::DataSink& sink) { return Stream(reply, sink); });
  }

  bool Stream(const Reply& reply, httplib::DataSink& sink) const {
    for (const std::string& chunk : reply.chunks) sink.write(chunk.data(), chunk.size());
    if (reply.end == Reply::End::kComplete) sink.done();
    while (!closing_ && (reply.end == Reply::End::kStall ||
                         (reply.end == Reply::End::kTrickle && sink.write(" ", 1)))) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return reply.end == Reply::End::kComplete;
  }

  std::atomic<bool> closing_ = false;
  std::unique_ptr<httplib::Server> server_;
  std::jthread thread_;
};

MockApi::MockApi(const MockOptions& options) {
  if (options.security == Security::kNone) {
    impl_ = std::make_unique<Impl>(std::make_unique<httplib::Server>(), "http");
    return;
  }
  authority_ = Issue(folder_, "ca");
  const KeyPair pair = Issue(folder_, "server", &authority_, options.alt_names);
  const char* client_ca =
      options.security == Security::kMutualTls ? authority_.certificate.c_str() : nullptr;
  impl_ = std::make_unique<Impl>(
      std::make_unique<httplib::SSLServer>(pair.certificate.c_str(), pair.key.c_str(), client_ca),
      "https");
}

MockApi::~MockApi() = default;

void MockApi::Script(const std::vector<Reply>& replies) {
  const std::lock_guard lock(impl_->mutex);
  impl_->script.insert(impl_->script.end(), replies.begin(), replies.end());
}

std::vector<Seen> MockApi::seen() const {
  const std::lock_guard lock(impl_->mutex);
  return impl_->seen;
}

bool MockApi::WaitForRequests(size_t count) const {
  return Eventually([&] { return seen().size() >= count; });
}

int MockApi::port() const { return impl_->port; }
std::string MockApi::url() const { return impl_->url; }

ConfigSource MockApi::Source(const Json& user, const Json& cluster) const {
  Json config = ParseJson(R"({"current-context": "c", "clusters": [{"name": "c"}],
      "users": [{"name": "u"}],
      "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}]})");
  config["clusters"][0]["cluster"] = {{"server", url()}, {"certificate-authority", "ca.crt"}};
  config["clusters"][0]["cluster"].update(cluster);
  config["users"][0]["user"] = user;
  return {.kubeconfig = folder_.Write("kubeconfig", config.dump(1, '\t'))};
}

ScopedVariable::ScopedVariable(std::string name, const std::string& value)
    : name_(std::move(name)) {
  if (const char* old_value = std::getenv(name_.c_str())) old_value_ = old_value;
  SetVariable(name_, value);
}

ScopedVariable::~ScopedVariable() { SetVariable(name_, old_value_); }

testing::AssertionResult Fails(const std::string& text, const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    const std::string message = error.what();
    return testing::AssertionResult(message.find(text) != std::string::npos &&
                                    message.find(kSecret) == std::string::npos)
           << "the message is: " << message;
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

testing::AssertionResult Fails(int status, const std::string& text,
                               const std::function<void()>& call) {
  return Fails(text, [&] {
    try {
      call();
    } catch (const ApiError& error) {
      EXPECT_EQ(error.status(), status) << error.what();
      throw;
    } catch (const Error& error) {
      ADD_FAILURE() << "not an ApiError: " << error.what();
    }
  });
}

}  // namespace slicepack::kube
