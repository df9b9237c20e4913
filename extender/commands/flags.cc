#include "extender/commands/flags.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "formats/codec/yaml.h"

namespace slicepack {

void AddClusterFlags(CLI::App& command, ClusterFlags& flags) {
  command.add_option("--kubeconfig", flags.source.kubeconfig,
                     "Default: $KUBECONFIG, the pod's service account, or ~/.kube/config");
  command.add_option("--context", flags.source.context, "The kubeconfig's context to use");
  command.add_option("--settings", flags.settings, "The optional ConfigMap of settings")
      ->type_name("NS/NAME")
      ->capture_default_str();
}

void Output::AddFlag(CLI::App& command) {
  command.add_option("-o,--output", format_, "wide shortens no list")
      ->check(CLI::IsMember({"table", "wide", "json", "yaml"}))
      ->capture_default_str();
}

Colors Output::colors() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value == nullptr ? "" : value);
  };
  return isatty(STDOUT_FILENO) == 1 && variable("NO_COLOR").empty() && variable("TERM") != "dumb"
             ? Colors::kOn
             : Colors::kOff;
}

void Output::Print(const std::function<Json()>& document,
                   const std::function<std::string()>& text) const {
  if (format_ == "json") {
    std::cout << DumpJson(document(), 2) << '\n';
  } else {
    std::cout << (format_ == "yaml" ? DumpYaml(document()) : text());
  }
}

}  // namespace slicepack
