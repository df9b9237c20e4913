// Plans place pending pods one by one. A gang of which only a part finds room would not start, so
// a plan must not count on that part, or give it room.
#pragma once

#include <functional>
#include <string>

#include "model/gang.h"
#include "model/util/string_map.h"
#include "policies/planning/cluster_snapshot.h"

namespace slicepack {

// The ids of the gangs that run with fewer pods than their size. A dump leaves out the members that
// have run to their end, so the rest of such a gang, if it is placed afresh, waits for no one.
StringSet FindShortGangs(const ClusterSnapshot& snapshot, GangSources sources);

// By UID, the pending pods that a plan is to leave out, each with the reason.
using LeftOut = StringMap<std::string>;

// `plan` places the snapshot's pending pods but for those left out, and returns the UIDs of those
// for which it found no room. It is called again, with more gangs left out, until it has placed no
// part of a gang that cannot start. The result is what its last call was given.
LeftOut PlanWithWholeGangs(const ClusterSnapshot& snapshot, GangSources sources,
                           const std::function<StringSet(const LeftOut&)>& plan);

}  // namespace slicepack
