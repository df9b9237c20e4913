// Why a gang waits. Events, `status`, `explain`, the dashboard and the simulator say it from here.
#pragma once

#include <optional>
#include <string>

#include "policies/reservation/gang_roll.h"

namespace slicepack {

struct GangReport {
  std::string id;  // PodCore::GangId.
  GangRoll::State state = GangRoll::State::kIncomplete;
  int size = 0;
  int present = 0;                       // The members that run, or that a scheduler has tried.
  int with_room = 0;                     // Of those, the ones that run, or could all start now.
  std::optional<ReservationCause> kept;  // Why all of them have room reserved, if they have.
  std::string disagreement;
};

// It takes a pass over the nodes, unless the gang has started.
GangReport ReportOn(Site& site, const GangRoll& roll);
// It takes none, and is enough to Describe a gang that is not complete.
GangReport ReportWithoutRoom(const GangRoll& roll);

// One sentence, such as "3 of 4 members of the gang default/train have room."
std::string Describe(const GangReport& report);

}  // namespace slicepack
