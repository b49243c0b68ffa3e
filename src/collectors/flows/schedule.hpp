// When windows open. Time is cut into slots, and each has one start at a pseudo-random place, so
// that windows neither beat with a training step nor leave long gaps. Only the wall clock decides,
// so every rank of a job, on every node, pays at the same moments.
#pragma once

#include "fabricscope/clock.hpp"

namespace fabricscope::flows {

inline constexpr int kTopLevel = 13;

// 8 ms at level 0, and twice as long at each level above.
constexpr Duration slot_length(int level) {
  return Duration(int64_t{1} << (23 + level));
}

// Since the epoch.
struct Opening {
  Duration start;
  Duration slot_end;
  int level = 0;
};

// The starts of each level are among those of the level below, so a rank that can afford fewer
// windows still shares them with the others.
Opening first_opening_after(Duration since_epoch, int level);

// In the slot that begins where `last` ends: the longest there is, up to `level`. So every moment
// lies in one slot, however the level changes.
Opening opening_behind(const Opening& last, int level);

}  // namespace fabricscope::flows
