// Whether a gang's pending members may start, and which of them must start together.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/ledger.h"
#include "model/util/string_map.h"
#include "policies/reservation/site.h"

namespace slicepack {

struct GangRoll {
  enum class State {
    kStarted,     // It runs, so its pending members are ordinary pods.
    kDisagrees,   // Its pending members differ in size or priority.
    kIncomplete,  // It has too few pods.
    kComplete,
  };
  struct Member {
    std::shared_ptr<const Pod> pod;
    int64_t created_s = 0;
  };

  // A LeaderWorkerSet may create the workers only once their leader runs, and its pods do not say
  // so. A leader that has been alone for this long therefore starts.
  static constexpr int64_t kLoneLeaderS = 30;

  State state = State::kIncomplete;
  int size = 0;
  int running = 0;
  std::string disagreement;  // Such as "a has the gang size 4, and b has 5".
  // The oldest pending members, up to as many as the gang lacks. It may have none.
  Applicant applicant;

  int present() const { return running + static_cast<int>(applicant.pods.size()); }
};

// Whether a member with a GPU runs, which it can only if the gang was let start, or as many run as
// the gang's size. Pods that are being deleted, or are `doomed` to be, do not count.
bool HasGangStarted(const Ledger& ledger, const PodCore& member, const StringSet& doomed);

// `pending` are of one gang, and at least one. `has_succeeded` says that a pod of the same gang and
// controller has run to its end, so that these only follow it.
GangRoll CallRoll(const Ledger& ledger, std::vector<GangRoll::Member> pending,
                  const StringSet& doomed, bool has_succeeded, int64_t now_s);

}  // namespace slicepack
