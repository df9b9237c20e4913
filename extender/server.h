#pragma once

#include "extender/binder.h"
#include "extender/caretaker.h"
#include "extender/cluster_mirror.h"
#include "extender/http_server.h"
#include "extender/verbs.h"

namespace slicepack {

struct ServerOptions {
  kube::ConfigSource cluster;
  ListenAddress listen;
  MirrorOptions mirror;
  bool evicts = true;
};

// `slicepack serve`: it answers from construction to destruction.
class Server {
 public:
  // Throws Error if the credentials, the policy or the address will not do.
  explicit Server(const ServerOptions& options);
  // Finishes the calls in progress.
  ~Server();

 private:
  void AddRoutes();
  // Fences whatever an earlier process may have sent, and then becomes ready.
  void TakeOver();

  HttpReply Filter(const ExtenderArgs& args);
  HttpReply Prioritize(const ExtenderArgs& args);
  HttpReply Preempt(const PreemptArgs& args);
  HttpReply Bind(const BindArgs& args);
  HttpReply IfReady(const std::function<HttpReply()>& reply);

  kube::Client client_;
  ClusterApi api_{client_};
  Guarded<Planner> planner_;
  Tutor tutor_{planner_};
  Readiness readiness_;
  Caretaker caretaker_{planner_, api_};
  Binder binder_{planner_, api_};
  std::optional<HttpServer> http_;
  std::optional<ClusterMirror> mirror_;
};

}  // namespace slicepack
