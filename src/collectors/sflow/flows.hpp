// Counts by source and destination address.
#pragma once

#include "collectors/sflow/folding.hpp"
#include "formats/packet.hpp"

namespace fabricscope::sflow {

struct Ends {
  auto operator<=>(const Ends&) const = default;

  packet::Address source;
  packet::Address destination;
};

struct Tally {
  Instant heard;
  uint64_t count = 0;
};

using Flows = Folding<Ends, Tally>;

}  // namespace fabricscope::sflow
