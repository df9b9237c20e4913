#pragma once

#include <string>
#include <vector>

#include "extender/kube/client.h"
#include "formats/kubernetes/pod_object.h"
#include "formats/settings/settings.h"
#include "model/kubernetes/disruption_budget.h"
#include "model/ledger.h"

namespace slicepack {

// The cluster as a command sees it: read once from the API server, with no running slicepack.
struct Snapshot {
  // `settings_name` is NS/NAME. Settings that cannot be read or used are warned of, and the
  // defaults taken. With `node_selector`, a label selector, only those nodes are read. Throws
  // Error.
  Snapshot(kube::Client& client, const std::string& settings_name,
           const std::string& node_selector = "");

  // Books the room that the server keeps for pods that have preempted.
  void ReserveNominatedRoom(int64_t now_s);

  Settings settings;
  Ledger ledger;                   // Its nodes have their labels.
  std::vector<PodObject> pending;  // The GPU pods that a scheduler may try.
};

// These throw Error. The budgets are those of every namespace.
DisruptionBudgets FetchBudgets(kube::Client& client);
RuntimeSigns FetchRuntimeSigns(kube::Client& client);

}  // namespace slicepack
