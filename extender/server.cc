#include "extender/server.h"

#include <spdlog/spdlog.h>

#include <atomic>
#include <nlohmann/json.hpp>

#include "formats/cluster_view.h"
#include "model/text.h"
#include "policies/best_fit.h"

namespace slicepack {
namespace {

// A verb that comes just before the server is ready waits rather than sending its pod into backoff.
constexpr auto kPatience = std::chrono::seconds(2);

}  // namespace

Server::Server(const ServerOptions& options)
    : client_(options.cluster),
      planner_(std::make_shared<BestFit>(), Planner::Options{options.evicts, UnixEpoch()}) {
  if (!options.mirror.policy.empty()) tutor_.Use(options.mirror.policy);
  http_.emplace(options.listen);
  AddRoutes();
  http_->Start();
  spdlog::info("listening on {}:{}", options.listen.host, http_->port());
  mirror_.emplace(client_, planner_, tutor_, readiness_, options.mirror, [this] { TakeOver(); });
}

Server::~Server() {
  http_.reset();
  mirror_.reset();
  client_.Stop();
}

void Server::AddRoutes() {
  http_->Post("/filter", [this](std::string_view body) { return Filter(ReadExtenderArgs(body)); });
  http_->Post("/prioritize",
              [this](std::string_view body) { return Prioritize(ReadExtenderArgs(body)); });
  http_->Post("/preempt", [this](std::string_view body) { return Preempt(ReadPreemptArgs(body)); });
  http_->Post("/bind", [this](std::string_view body) { return Bind(ReadBindArgs(body)); });
  http_->Get("/healthz", [](std::string_view) { return HttpReply::Text(200, "ok"); });
  http_->Get("/readyz", [this](std::string_view) {
    return IfReady([] { return HttpReply::Text(200, "ok"); });
  });
  http_->Get("/v1/cluster", [this](std::string_view) {
    return IfReady([this] {
      const std::vector<NodeView> nodes = ViewCluster(planner_.Lock()->ledger());
      return HttpReply{.body = DumpJson(ClusterDocument(nodes))};
    });
  });
}

void Server::TakeOver() {
  tutor_.Start();
  const auto pods = planner_.Lock()->PendingGpuPods();
  readiness_.SetWaitingFor("pending GPU pods to be fenced");
  const auto left = std::make_shared<std::atomic<size_t>>(pods.size() + 1);
  const auto done = [this, left, fenced = pods.size()] {
    if (--*left > 0) return;
    caretaker_.Start();
    readiness_.SetReady();
    spdlog::info("ready; fenced {} pending GPU pods", fenced);
  };
  for (const auto& pod : pods) binder_.Fence(pod, done);
  done();
}

HttpReply Server::IfReady(const std::function<HttpReply()>& reply) {
  try {
    readiness_.Require();
  } catch (const Error& error) {
    return HttpReply::Text(503, error.what());
  }
  return reply();
}

// A failure is answered with 200: kube-scheduler discards the body of anything else.
HttpReply Server::Filter(const ExtenderArgs& args) {
  try {
    readiness_.Require(kPatience);
    if (!args.pod.unknown_keys.empty() && planner_.Lock()->Introduce(args.pod, Clock::now())) {
      caretaker_.Warn(SubjectOf(*args.pod.pod), "UnknownAnnotation",
                      fmt::format("slicepack does not know the annotation {}, and ignores it",
                                  Quoted(args.pod.unknown_keys[0])));
    }
    const Verdicts verdicts = planner_.Lock()->Filter(args.pod, args.nodes, Clock::now());
    return {.body = WriteFilterReply(args, verdicts)};
  } catch (const Error& error) {
    return {.body = WriteErrorReply(error.what())};
  }
}

// This reply has no place for an error.
HttpReply Server::Prioritize(const ExtenderArgs& args) {
  try {
    readiness_.Require(kPatience);
    const std::vector<int> scores = planner_.Lock()->Prioritize(args.pod, args.nodes, Clock::now());
    return {.body = WritePrioritizeReply(args, scores)};
  } catch (const Error& error) {
    return HttpReply::Text(503, error.what());
  }
}

// Nor has this. Any status but 200 makes kube-scheduler evict nothing.
HttpReply Server::Preempt(const PreemptArgs& args) {
  std::vector<VictimList> offered = args.victims;
  if (args.pod.pod->gpu.wants_gpu()) {
    std::erase_if(offered, [&](const VictimList& list) {
      const auto violations = args.budget_violations.find(list.first);
      return violations != args.budget_violations.end() && violations->second > 0;
    });
  }
  try {
    readiness_.Require(kPatience);
    const auto victims = planner_.Lock()->Preempt(args.pod, std::move(offered), Clock::now());
    return {.body = WritePreemptReply(args, victims)};
  } catch (const Error& error) {
    return HttpReply::Text(503, error.what());
  }
}

HttpReply Server::Bind(const BindArgs& args) {
  try {
    readiness_.Require(kPatience);
    binder_.Bind(args.pod, args.node);
    return {.body = WriteErrorReply("")};
  } catch (const Error& error) {
    const std::string message =
        fmt::format("cannot bind {} to {}: {}", args.pod.FullName(), args.node, error.what());
    spdlog::warn("{}", message);
    return {.body = WriteErrorReply(message)};
  }
}

}  // namespace slicepack
