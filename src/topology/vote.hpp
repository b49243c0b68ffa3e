// Groups hosts by their leaves, or domains by the switches above them, so that no one cable
// decides.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace fabricscope::topology {

inline constexpr uint32_t kNone = UINT32_MAX;

using Indices = std::vector<uint32_t>;

struct Voter {
  Indices cables;            // the switch at the end of each, sorted
  uint32_t earlier = kNone;  // its group in the previous map
};

struct Group {
  Indices members;
  Indices switches;  // its own that at least half of the members use, sorted
};

struct Election {
  std::vector<Group> groups;
  Indices group_of;          // each voter's; kNone if it has no cable
  Indices owner_of;          // each switch's
  bool is_unanimous = true;  // each member is cabled to its group's switches, and to no other
};

// `earlier` has the sorted switches of each group in the previous map.
Election hold_vote(std::span<const Voter> voters, std::span<const Indices> earlier,
                   size_t switch_count);

}  // namespace fabricscope::topology
