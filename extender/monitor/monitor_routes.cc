#include "extender/monitor/monitor_routes.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>

#include "extender/monitor/gauges.h"
#include "formats/views/web_page.h"

namespace slicepack {
namespace embedded {
std::string_view DashboardCss();
std::string_view AddressJs();
std::string_view FeedJs();
std::string_view ExplanationJs();
std::string_view TablesJs();
std::string_view DashboardJs();
}  // namespace embedded

namespace {

constexpr size_t kMostPendingListed = 1000;
// A sound watch is renewed within a minute.
constexpr double kStaleWatchS = 120;

// The page holds no data: it asks its own server for v1/cluster and v1/summary.
std::string RenderDashboard() {
  return RenderWebPage(
      {.title = "slicepack",
       .without_scripts = "This page needs scripts. In a terminal, run: "
                          "kubectl slicepack status",
       .styles = {embedded::DashboardCss()},
       .scripts = {embedded::AddressJs(), embedded::FeedJs(), embedded::ExplanationJs(),
                   embedded::TablesJs(), embedded::DashboardJs()},
       .calls_its_server = true},
      {{"version", SLICEPACK_VERSION}});
}

HttpServer& OpenReadOnly(const char* what, const std::string& listen,
                         std::optional<HttpServer>& http) {
  const ListenAddress address = ListenAddress::Parse(listen);
  // Few connections, since each may hold a reply of many megabytes.
  http.emplace(address, HttpOptions{.allow_anyone = true, .max_connections = 16});
  spdlog::info("serving {} on {}:{}", what, address.host, http->port());
  return *http;
}

}  // namespace

MonitorRoutes::MonitorRoutes(const MonitorOptions& options, const SchedulerState& state,
                             const Meters& meters, Readiness& readiness, Leadership& leadership)
    : omits_gpu_series_(options.omits_gpu_series),
      state_(state),
      meters_(meters),
      readiness_(readiness),
      leadership_(leadership) {
  if (!options.metrics_listen.empty()) {
    AddMetricsRoute(OpenReadOnly("metrics", options.metrics_listen, metrics_http_));
    metrics_http_->Start();
  }
  if (!options.dashboard_listen.empty()) {
    AddDashboardRoutes(OpenReadOnly("the dashboard", options.dashboard_listen, dashboard_http_));
    dashboard_http_->Start();
  }
}

void MonitorRoutes::AddMetricsRoute(HttpServer& http) {
  http.Get("/metrics", [this](std::string_view) { return Metrics(); });
}

void MonitorRoutes::AddDashboardRoutes(HttpServer& http) {
  http.Get("/", [](std::string_view) {
    return HttpReply{.body = RenderDashboard(), .content_type = "text/html; charset=utf-8"};
  });
  http.Get("/v1/cluster", [this](std::string_view) { return IfComplete(&MonitorRoutes::Cluster); });
  http.Get("/v1/summary", [this](std::string_view) { return IfComplete(&MonitorRoutes::Totals); });
}

HttpReply MonitorRoutes::IfComplete(HttpReply (MonitorRoutes::*reply)()) {
  try {
    readiness_.Require();
  } catch (const Error& error) {
    return HttpReply::Text(503, error.what());
  }
  return (this->*reply)();
}

HttpReply MonitorRoutes::Metrics() {
  const bool ready = readiness_.IsReady();
  std::string text = meters_.Render();
  AppendGauges(
      ReplicaState{ready, leadership_.Leading() != Leadership::kNoTerm, meters_.WatchAges()}, text);
  // Half a ledger would look like a half-empty cluster.
  if (ready) {
    const std::lock_guard lock(pass_);
    std::vector<GpuReading> gpus;
    const Summary summary = Survey([&](const NodeView& node) {
      if (omits_gpu_series_) return;
      for (const GpuView& gpu : node.gpus) gpus.emplace_back(node.name, gpu);
    });
    AppendGauges(summary, std::time(nullptr), text);
    if (!omits_gpu_series_) AppendGauges(gpus, text);
  }
  return {.body = std::move(text), .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

// A node at a time: as one Json, a large cluster would take more memory than the ledger.
HttpReply MonitorRoutes::Cluster() {
  const std::lock_guard lock(pass_);
  std::string text = R"({"version":1,"nodes":[)";
  NodeView node;
  state_.WalkNodes([&](const NodeState& state) { node = ViewNode(state); },
                   [&] {
                     if (text.back() != '[') text += ',';
                     text += DumpJson(NodeDocument(node));
                   });
  return {.body = std::move(text += "]}")};
}

HttpReply MonitorRoutes::Totals() {
  const std::lock_guard lock(pass_);
  Json document = SummaryDocument(Survey([](const NodeView&) {}), kMostPendingListed);
  double oldest_s = 0;
  for (const auto& [resource, age_s] : meters_.WatchAges()) oldest_s = std::max(oldest_s, age_s);
  if (oldest_s > kStaleWatchS) document["staleSeconds"] = static_cast<int64_t>(oldest_s);
  return {.body = DumpJson(document)};
}

Summary MonitorRoutes::Survey(const std::function<void(const NodeView&)>& visit) {
  SummaryBuilder builder;
  NodeView node;
  state_.WalkNodes([&](const NodeState& state) { node = builder.AddNode(state); },
                   [&] { visit(node); });
  const std::vector<PodObject> pending = state_.LockCache()->PendingGpuPods();
  for (const PodObject& object : pending) builder.AddPending(object);
  return builder.Finish();
}

}  // namespace slicepack
