#pragma once

#include <string>

#include "extender/explain/backlog.h"
#include "extender/kube/client.h"
#include "extender/scheduler/scheduler.h"
#include "formats/settings/settings.h"

namespace slicepack {

// The cluster as a command sees it: read once from the API server, with no running slicepack.
class Snapshot {
 public:
  // `settings_name` is NS/NAME. Settings that cannot be read or used are warned of, and the
  // defaults taken. With `node_selector`, a label selector, only those nodes are read. Throws
  // Error.
  Snapshot(kube::Client& client, const std::string& settings_name,
           const std::string& node_selector = "");

  const Settings& settings() const { return settings_; }
  // Its nodes have their labels, and room is kept for the pods that have claims, as in the server.
  ClusterCache& cache() { return scheduler_.cache(); }
  const Ledger& ledger() const { return scheduler_.cache().ledger(); }
  // It asks the API server about incomplete gangs, whose other pods may have succeeded.
  Backlog ReadBacklog(kube::Client& client, const Backlog::CountsRoom& counts_room) const;

 private:
  Settings settings_;
  Scheduler scheduler_;
};

// The settings alone, as a Snapshot reads them.
Settings FetchSettings(kube::Client& client, const std::string& settings_name);

// These throw Error. The budgets are those of every namespace.
DisruptionBudgets FetchBudgets(kube::Client& client);
RuntimeSigns FetchRuntimeSigns(kube::Client& client);

}  // namespace slicepack
