#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "extender/commands/commands.h"
#include "extender/commands/doctor/checks.h"
#include "formats/codec/messages.h"
#include "formats/codec/text_file.h"
#include "formats/codec/yaml.h"

namespace slicepack {
namespace doctor {
namespace {

struct DoctorFlags {
  ClusterFlags cluster;
  Installation install{.probe_namespace = "default"};  // The flags set its probe_ members.
  bool probes = false;
  std::string scheduler_config;
  std::string output = "text";
};

constexpr std::pair<const char*, decltype(&CheckWorkload)> kChecks[] = {
    {"install", CheckWorkload},   {"settings", CheckSettings}, {"scheduler", CheckScheduler},
    {"rbac", CheckRights},        {"webhook", CheckWebhook},   {"runtime", CheckRuntime},
    {"nodes", CheckNodesAndPods}, {"probe", ProbeNodes}};

void RunDoctor(const DoctorFlags& flags) {
  kube::Client client(flags.cluster.source);
  Installation install = flags.install;
  install.settings_name = ObjectName::Parse(flags.cluster.settings);
  Findings findings;
  int refused = 0;
  for (const auto& [name, check] : kChecks) {
    if (check == ProbeNodes && !flags.probes) continue;
    findings.Begin(name);
    try {
      check(client, install, findings);
    } catch (const kube::ApiError& error) {
      if (error.status() != 403) throw;
      ++refused;
      findings.Warn("not checked", error.what(), "run this with an administrator's credentials");
    }
  }
  if (const std::string& file = flags.scheduler_config; !file.empty()) {
    findings.Begin("scheduler");
    Within(file,
           [&] { CheckSchedulerConfig(ParseYaml(ReadTextFile(file)), file, install, findings); });
  }
  std::cout << (flags.output == "json" ? findings.JsonText() : findings.Text()) << std::flush;
  if (findings.failures() > 0) throw Error("found " + Counted(findings.failures(), "error"));
  if (refused > 0) throw Error(fmt::format("was not allowed to make {} of the checks", refused));
}

}  // namespace
}  // namespace doctor

void AddDoctorCommand(CLI::App& app) {
  const auto flags = std::make_shared<doctor::DoctorFlags>();
  CLI::App& command =
      *app.add_subcommand("doctor", "Check the installation, and print the fix for each finding");
  command
      .add_option("-n,--namespace", flags->install.probe_namespace,
                  "Where to try the webhook, with a dry run of a pod, and to start probes")
      ->capture_default_str();
  CLI::Option* probe =
      command.add_flag("--probe", flags->probes,
                       "Start a small pod on each kind of GPU node, and check what it sees");
  command
      .add_option("--probe-image", flags->install.probe_image,
                  "Any image with sh and glibc. Default: the installed slicepack's")
      ->type_name("IMAGE")
      ->needs(probe);
  command
      .add_option("--probe-timeout", flags->install.probe_timeout_s, "How long to wait for a probe")
      ->type_name("SECONDS")
      ->check(CLI::Range(1, 3600))
      ->needs(probe)
      ->capture_default_str();
  command
      .add_option("--scheduler-config", flags->scheduler_config,
                  "A KubeSchedulerConfiguration to check too, where the chart does not write it")
      ->type_name("FILE");
  command.add_option("-o,--output", flags->output)
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str();
  AddClusterFlags(command, flags->cluster);
  command.callback([flags] { doctor::RunDoctor(*flags); });
}

}  // namespace slicepack
