#include "collectors/flows/schedule.hpp"

#include <cstdint>

namespace fabricscope::flows {
namespace {

// SplitMix64's output function (Steele, Lea and Flood, 2014).
uint64_t scramble(uint64_t slot, int level) {
  uint64_t bits = (slot * (kTopLevel + 1) + level) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

// A slot takes the start of one of its halves.
Duration start_in(int64_t slot, int level) {
  for (; level > 0; --level) slot = 2 * slot + static_cast<int64_t>(scramble(slot, level) & 1);
  return slot * slot_length(0) + Duration(scramble(slot, 0) % slot_length(0).count());
}

}  // namespace

Opening first_opening_after(Duration since_epoch, int level) {
  int64_t slot = since_epoch / slot_length(level);
  if (start_in(slot, level) < since_epoch) ++slot;
  return {start_in(slot, level), (slot + 1) * slot_length(level), level};
}

Opening opening_behind(const Opening& last, int level) {
  while (level > 0 && last.slot_end % slot_length(level) != 0s) --level;
  return first_opening_after(last.slot_end, level);
}

}  // namespace fabricscope::flows
