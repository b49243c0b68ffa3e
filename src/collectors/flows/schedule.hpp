// When windows open. Time is cut into slots, and each has one start at a pseudo-random place, so
// that windows neither beat with a training step nor leave long gaps. Only the wall clock decides,
// so every rank of a job, on every node, pays at the same moments.
#pragma once

#include "fabricscope/clock.hpp"

namespace fabricscope::flows {

inline constexpr int kTopLevel = 12;

// 17 ms at level 0, and twice as long at each level above.
constexpr Duration slot_length(int level) {
  return Duration(int64_t{1} << (24 + level));
}

// Since the epoch.
struct Opening {
  Duration start;
  Duration slot_end;
};

// The starts of each level are among those of the level below, so a rank that can afford fewer
// windows still shares them with the others.
Opening first_opening_after(Duration since_epoch, int level);

}  // namespace fabricscope::flows
