// The flags that several commands share.
#pragma once

#include <functional>
#include <string>

#include "extender/kube/client.h"
#include "formats/codec/json.h"
#include "formats/views/table.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's name.
class App;
}

namespace slicepack {

// How a command finds the cluster and slicepack's settings in it.
struct ClusterFlags {
  kube::ConfigSource source;
  std::string settings = "slicepack-system/slicepack-settings";
};

// --kubeconfig, --context and --settings. `flags` must outlive `command`.
void AddClusterFlags(CLI::App& command, ClusterFlags& flags);

// A command's -o, and the terminal that it writes to.
class Output {
 public:
  // This must outlive `command`.
  void AddFlag(CLI::App& command);

  bool is_wide() const { return format_ == "wide"; }
  // Colour needs a terminal, and no NO_COLOR.
  static Colors colors();

  // Prints `document()` for JSON or YAML, and otherwise `text()`.
  void Print(const std::function<Json()>& document, const std::function<std::string()>& text) const;

 private:
  std::string format_ = "table";
};

}  // namespace slicepack
