// Why a member of a gang is never placed. The words name no gang, so that results can count by
// them.
#pragma once

#include <string>
#include <string_view>

#include "policies/reservation/gang_roll.h"

namespace slicepack {

// What each of them begins with.
inline constexpr std::string_view kGangSubject = "its gang ";

inline std::string GangReasonOf(GangRoll::State state) {
  const std::string subject(kGangSubject);
  if (state == GangRoll::State::kIncomplete) return subject + "has too few pods";
  if (state == GangRoll::State::kDisagrees) return subject + "disagrees on its size or priority";
  return subject + "has no room for all of its members";
}

}  // namespace slicepack
