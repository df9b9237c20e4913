// Why a pod waits. `status`, the metrics, the dashboard and `explain` all take it from here.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "extender/explain/backlog.h"
#include "formats/kubernetes/pod_object.h"
#include "policies/explain/refusals.h"

namespace slicepack {

// The reasons that no node gives. The others are those of ReasonName.
inline constexpr std::string_view kGated = "gated";
inline constexpr std::string_view kNotTried = "not_tried";
inline constexpr std::string_view kGangIncomplete = "gang_incomplete";
inline constexpr std::string_view kGangDisagrees = "gang_disagrees";
inline constexpr std::string_view kOtherReason = "other";
inline constexpr std::string_view kNotEvaluated = "not_evaluated";

struct WaitCause {
  std::string_view reason;  // Empty for a pod that does not exist yet, and has room.
  std::string message;      // One sentence, or a few.
};

// `miss` is of all nodes, in order of name, or null if the pod has not been checked against them.
WaitCause CauseOf(const PodObject& object, const NearestMiss* miss, const Backlog& backlog);

// Turns the words of Describe into "3 nodes had ..." or, given a name, "n1 had ...".
std::string SaidOf(const std::string& subject, bool is_plural, const std::string& words);

struct WaitingPod {
  std::shared_ptr<const Pod> pod;
  int64_t created_s = 0;
  WaitCause cause;
  std::vector<std::string> gates;
  std::string scheduler_message;
};

// Finds the causes of many pods in one pass over the nodes. Pods that differ only in name are
// checked once.
class WaitSurvey {
 public:
  // The limit for one reply of the server. It is 500 kinds of pod on 5,000 nodes.
  static constexpr size_t kChecksOfServer = 2'500'000;

  // It makes at most about `most_checks` checks of one kind of pod against one of `nodes`. The
  // kinds that come last by priority and age are then left as kNotEvaluated. `backlog` must outlive
  // it.
  WaitSurvey(std::vector<PodObject> pods, const Backlog& backlog, size_t nodes, size_t most_checks);

  bool needs_nodes() const { return !kinds_.empty(); }
  // The labels of nodes that the pods' selectors read.
  std::set<std::string> LabelKeys() const;
  // Call it for each node, in order of name.
  void AddNode(const NodeState& state);
  // By falling priority, then age.
  std::vector<WaitingPod> Finish() const;

 private:
  struct Kind {
    const PodObject* example = nullptr;
    NearestMiss miss;
  };

  const Backlog& backlog_;
  std::vector<PodObject> pods_;
  std::vector<int> kind_by_pod_;  // -1 for a pod that is not checked.
  std::vector<Kind> kinds_;
};

// The same for a whole ledger, with a limit that only a huge queue of unlike pods reaches.
std::vector<WaitingPod> SurveyWaiting(std::vector<PodObject> pods, const Ledger& ledger,
                                      const Backlog& backlog);

}  // namespace slicepack
