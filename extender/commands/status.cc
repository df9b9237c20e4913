#include "extender/commands/status.h"

#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "extender/commands/snapshot.h"
#include "formats/gpu_map.h"

namespace slicepack {
namespace {

struct StatusFlags {
  ClusterFlags cluster;
  std::string output = "table";
};

void PrintStatus(const StatusFlags& flags) {
  kube::Client client(flags.cluster.source);
  const Snapshot snapshot(client, flags.cluster.settings);
  const std::vector<NodeView> nodes = ViewCluster(snapshot.ledger);
  std::cout << (flags.output == "json" ? DumpJson(ClusterDocument(nodes), 2) + "\n"
                                       : RenderGpuMap(nodes));
}

}  // namespace

void AddStatusCommand(CLI::App& app) {
  const auto flags = std::make_shared<StatusFlags>();
  CLI::App& command = *app.add_subcommand("status", "Show each GPU, its use and its pods");
  AddClusterFlags(command, flags->cluster);
  command.add_option("-o,--output", flags->output)
      ->check(CLI::IsMember({"table", "json"}))
      ->capture_default_str();
  command.callback([flags] { PrintStatus(*flags); });
}

}  // namespace slicepack
