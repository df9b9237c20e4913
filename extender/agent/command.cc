#include "extender/agent/command.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <condition_variable>
#include <csignal>
#include <future>
#include <iostream>
#include <memory>
#include <mutex>

#include "extender/agent/publisher.h"

namespace slicepack::agent {
namespace {

using Seconds = std::chrono::duration<double>;

struct AgentFlags {
  kube::ConfigSource cluster;
  std::string node;
  std::string library = "libnvidia-ml.so.1";
  bool print = false;
  double interval = 5;
  double recover_after = HealthRules().recover_after.count();
  std::vector<int> ignored_xids = HealthRules().ignored_xids;
};

void PollUntilStopped(const AgentFlags& flags, const std::stop_token& stop) {
  const nvml::Api api = nvml::Api::Load(flags.library);
  kube::Client client(flags.cluster);
  Publisher publisher(api, {Seconds(flags.recover_after), flags.ignored_xids}, client, flags.node,
                      stop);
  spdlog::info("watching the GPUs of {}", flags.node);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  while (!stop.stop_requested()) {
    publisher.Poll(std::chrono::steady_clock::now());
    sleeper.wait_for(lock, stop, Seconds(flags.interval), [] { return false; });
  }
}

void RunAgent(const AgentFlags& flags) {
  if (flags.node.empty()) throw Error("name this node with --node-name or $NODE_NAME");
  // Blocked before any thread starts, so that only sigwait receives them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGTERM);
  sigaddset(&stop_signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);

  std::stop_source stop;
  std::future<void> polling = std::async(std::launch::async, [&] {
    try {
      PollUntilStopped(flags, stop.get_token());
    } catch (...) {
      kill(getpid(), SIGTERM);  // Ends the sigwait.
      throw;
    }
  });
  int signal = 0;
  sigwait(&stop_signals, &signal);
  stop.request_stop();
  polling.get();
  spdlog::info("stopped");
}

// CLI::Range lets "nan" through.
CLI::Validator SecondsFrom(double least, double most) {
  return {[=](const std::string& text) {
            double seconds = 0;
            const bool is_good =
                CLI::detail::lexical_cast(text, seconds) && seconds >= least && seconds <= most;
            return is_good ? ""
                           : fmt::format("give a number of seconds from {} to {}", least, most);
          },
          ""};
}

}  // namespace

CLI::App& AddCommand(CLI::App& app) {
  const auto flags = std::make_shared<AgentFlags>();
  CLI::App& command =
      *app.add_subcommand("agent", "Publish this node's GPUs, MIG slices, links and health");
  command.add_option("--node-name", flags->node, "The Node to annotate")->envname("NODE_NAME");
  command.add_flag("--print", flags->print, "Print the inventory and exit; needs no cluster");
  command.add_option("--nvml-library", flags->library, "A path, or a name for the dynamic linker")
      ->capture_default_str();
  command.add_option("--interval", flags->interval, "Between looks at the GPUs")
      ->type_name("SECONDS")
      ->check(SecondsFrom(0.01, 3600))
      ->capture_default_str();
  command
      .add_option("--recover-after", flags->recover_after,
                  "How long a GPU stays unhealthy after a critical Xid error")
      ->type_name("SECONDS")
      ->check(SecondsFrom(0, 1e9))
      ->capture_default_str();
  command.add_option("--ignore-xids", flags->ignored_xids, "Errors that leave a GPU healthy")
      ->delimiter(',')
      ->capture_default_str();
  command.add_option("--kubeconfig", flags->cluster.kubeconfig,
                     "Default: $KUBECONFIG, the pod's service account, or ~/.kube/config");
  command.add_option("--context", flags->cluster.context, "The kubeconfig's context to use");
  command.callback([flags] {
    if (!flags->print) return RunAgent(*flags);
    std::cout << WriteInventory(Driver(nvml::Api::Load(flags->library)).Scan(), 2) << '\n';
  });
  return command;
}

}  // namespace slicepack::agent
