// Private to the scenario reader: the key `gang` of its workloads.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "simulations/input/draft.h"
#include "simulations/input/fields.h"

namespace slicepack::input {

class ScenarioGangs {
 public:
  // Puts the pods of `entry`, which was read from `workload`, into the gangs that it names, if
  // any. Throws Error on a bad value, or if the workloads of one gang disagree.
  void Read(const Fields& workload, Entry& entry);

  // Warns of each gang that the workloads read so far leave short of its size.
  void WarnOfShortGangs(WarningTally& tally) const;

 private:
  // A gang that several workloads may be in.
  struct Shared {
    std::string first_workload;
    int32_t size = 0;
    int32_t priority = 0;
    int64_t pods = 0;
  };

  void Join(const Fields& workload, const Pod& pod, int replicas);

  std::map<std::string, Shared> shared_;  // By PodCore::GangId.
};

}  // namespace slicepack::input
