#include "tests/e2e/dashboard/mock_dashboard.h"

#include <fmt/core.h>
#include <httplib.h>

#include <algorithm>
#include <condition_variable>
#include <ctime>
#include <functional>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "formats/views/cluster_view.h"
#include "model/util/error.h"
#include "model/util/text.h"
#include "tests/e2e/support/endpoint.h"
#include "tests/support/eventually.h"

namespace slicepack {
namespace {

constexpr size_t kMostPendingSent = 1000;

// The program serves its page even while its API server, at `api_port`, has nothing for it.
std::string PageOfTheProgram(int api_port) {
  const TempDir folder;
  const std::string kubeconfig = folder.Write("kubeconfig", fmt::format(R"(
current-context: mock
contexts: [{{name: mock, context: {{cluster: mock, user: mock}}}}]
clusters: [{{name: mock, cluster: {{server: "http://127.0.0.1:{}"}}}}]
users: [{{name: mock, user: {{}}}}])",
                                                                        api_port));
  const Endpoint endpoint;
  const Process program({BuiltProgram("slicepack"), "serve", "--kubeconfig=" + kubeconfig,
                         fmt::format("--listen=127.0.0.1:{}", endpoint.port())});
  Endpoint::Reply reply;
  if (!Eventually([&] { return (reply = endpoint.Call("/")).status == 200; })) {
    throw Error("slicepack did not serve its page");
  }
  return reply.body;
}

Json SummaryAsSent(Json summary, const std::string& search) {
  const std::vector<std::string> words = Split(search, " ");
  Json listed = Json::array();
  for (const Json& entry : summary["pending"]) {
    const auto holds = [&](const std::string& word) {
      return StringAt(entry, "pod").find(word) != std::string::npos;
    };
    if (listed.size() < kMostPendingSent && std::ranges::all_of(words, holds))
      listed.push_back(entry);
  }
  summary["pendingPods"] = summary["pending"].size();
  summary["pending"] = listed;
  return summary;
}

}  // namespace

class MockDashboard::Impl {
 public:
  Impl() {
    http_.Get("/proxy/", [this](const httplib::Request&, httplib::Response& response) {
      const std::lock_guard lock(mutex_);
      response.set_content(page_, "text/html; charset=utf-8");
    });
    Route("cluster", [this](const httplib::Request&) { return cluster_; });
    Route("summary", [this](const httplib::Request& request) {
      return SummaryAsSent(summary_, request.get_param_value("search"));
    });
    Route("explain", [this](const httplib::Request& request) {
      const Json& pod = At(explanations_, request.get_param_value("pod"));
      return pod.is_null() ? pod : Json{{"version", 1}, {"pods", Json::array({pod})}};
    });
    port_ = http_.bind_to_any_port("127.0.0.1");
    thread_ = std::thread([this] { http_.listen_after_bind(); });
    while (!http_.is_running()) std::this_thread::yield();
  }

  ~Impl() {
    Change([this] { health_ = Health::kSound; });
    http_.stop();
    thread_.join();
  }

 private:
  friend class MockDashboard;

  void Change(const std::function<void()>& change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
  }

  // A null document is answered with 404.
  void Route(const std::string& name, const std::function<Json(const httplib::Request&)>& answer) {
    http_.Get("/proxy/v1/" + name,
              [this, answer](const httplib::Request& request, httplib::Response& response) {
                std::unique_lock lock(mutex_);
                changed_.wait(lock, [this] { return health_ != Health::kHanging; });
                if (health_ == Health::kFailing) {
                  response.status = 503;
                  response.set_content("the ledger is not complete\n", "text/plain");
                  return;
                }
                const Json document = answer(request);
                response.status = document.is_null() ? 404 : 200;
                response.set_content(DumpJson(document), "application/json; charset=utf-8");
              });
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Health health_ = Health::kSound;
  std::string page_;
  Json cluster_ = ClusterOf({});
  Json summary_ = ParseJson(R"({"version": 1, "models": [], "namespaces": [], "pending": []})");
  Json explanations_ = Json::object();
  httplib::Server http_;
  int port_ = 0;
  std::thread thread_;
};

MockDashboard::MockDashboard() : impl_(std::make_unique<Impl>()) {
  const std::string page = PageOfTheProgram(impl_->port_);
  impl_->Change([&] { impl_->page_ = page; });
}

MockDashboard::~MockDashboard() = default;

std::string MockDashboard::url() const {
  return fmt::format("http://127.0.0.1:{}/proxy/", impl_->port_);
}

void MockDashboard::SetCluster(const Json& document) {
  impl_->Change([&] { impl_->cluster_ = document; });
}

void MockDashboard::PatchSummary(const Json& patch) {
  impl_->Change([&] { impl_->summary_.merge_patch(patch); });
}

void MockDashboard::SetExplanation(const std::string& pod, const Json& document) {
  impl_->Change([&] { impl_->explanations_[pod] = document; });
}

void MockDashboard::SetHealth(Health health) {
  impl_->Change([&] { impl_->health_ = health; });
}

Json ClusterOf(const std::vector<NodeBuilder>& nodes) {
  Ledger ledger;
  for (const NodeBuilder& node : nodes) node.AddTo(ledger);
  return ClusterDocument(ViewCluster(ledger));
}

Json PendingEntry(const std::string& pod) {
  return {{"pod", pod},
          {"priority", 0},
          {"createdSeconds", std::time(nullptr) - 7200},
          {"request", "12Gi of a GPU"},
          {"reason", "memory_exhausted"},
          {"message", "Only one node could hold it, and n1 had no GPU with enough free memory."}};
}

Json ModelEntry(const std::string& model, const Json& largest_share) {
  return {{"model", model},
          {"gpus", 1},
          {"idle", 0},
          {"outOfService", 0},
          {"overbooked", 0},
          {"bookedGpus", 0.583},
          {"strandedGpus", 0},
          {"largestShare", largest_share},
          {"freeMigSlices", Json::object()}};
}

Json NamespaceEntry(const std::string& name, double booked_gpus, double held_gpus) {
  return {{"namespace", name},     {"pods", 2},
          {"pendingPods", 0},      {"bookedGpus", booked_gpus},
          {"heldGpus", held_gpus}, {"bookedMemoryMiB", 161792}};
}

void DashboardPage::Open(const std::string& query) {
  browser_.Open(server_.url() + query);
  if (!browser_.Shows(".freshness", ":"))
    throw Error("the page got no figures: " + DumpJson(browser_.TakeErrors()));
}

void DashboardPage::Search(const std::string& words) {
  browser_.Evaluate("document.querySelector('header input').select()");
  browser_.Type("header input", Browser::kBackspace + words);
}

std::vector<std::string> DashboardPage::ListedNodes() {
  return browser_.Texts(".node-name button");
}

}  // namespace slicepack
