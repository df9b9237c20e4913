#pragma once

#include <algorithm>
#include <limits>
#include <thread>

#include "extender/util/clock.h"

namespace slicepack {

// How a failed call is tried again: after a pause that doubles up to a limit, and only so often.
struct RetryPolicy {
  // For work that must be done in the end, however long that takes.
  static constexpr int kUntilDone = std::numeric_limits<int>::max();

  int most_tries = 1;
  Clock::duration first_pause{};
  Clock::duration longest_pause{};

  Clock::duration PauseAfter(int failures) const {
    Clock::duration pause = first_pause;
    for (int i = 1; i < failures && pause < longest_pause; ++i) pause *= 2;
    return std::min(pause, longest_pause);
  }

  // Returns what `call` returns. A Failure that it throws is passed on if `may_pass` says that
  // another try is of no use, or if none is left.
  template <typename Failure, typename Call, typename MayPass>
  auto Run(const Call& call, const MayPass& may_pass) const {
    for (int tries = 1;; ++tries) {
      try {
        return call();
      } catch (const Failure& failure) {
        if (tries == most_tries || !may_pass(failure)) throw;
      }
      std::this_thread::sleep_for(PauseAfter(tries));
    }
  }
};

}  // namespace slicepack
