// The LLDP neighbours of one port, kept from the frames that it receives.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "collectors/neighbors/neighbor.hpp"

namespace fabricscope::neighbors {

struct FrameCounts {
  uint64_t accepted = 0;
  uint64_t malformed = 0;
  uint64_t over_limit = 0;
  uint64_t dropped = 0;
};

class Table {
 public:
  explicit Table(Instant now) : listening_since_(now) {}

  void receive(lldp::Bytes frame, Instant now, size_t room);
  void count_dropped(uint64_t frames) { counts_.dropped += frames; }
  // For when the cable may lead elsewhere. The counts stay.
  void start_over(Instant now);

  Hearing hearing(Instant now) const;
  const FrameCounts& counts() const { return counts_; }

 private:
  struct Entry {
    Neighbor neighbor;
    Instant expires;
  };

  bool make_room_for(const lldp::Advertisement& said, size_t room);

  std::vector<Entry> entries_;
  FrameCounts counts_;
  Instant listening_since_;
  std::optional<Instant> full_until_;  // when those that found no room would have expired
  std::optional<Silence> last_sign_;   // what the frames so far say about a silence
};

}  // namespace fabricscope::neighbors
