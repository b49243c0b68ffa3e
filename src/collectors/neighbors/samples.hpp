// From what a port hears to its series, its records and its problems.
#pragma once

#include "collectors/neighbors/networks.hpp"
#include "collectors/neighbors/table.hpp"

namespace fabricscope::neighbors {

void add_port(Role role, const Port& port, Membership membership, Hearing hearing,
              const Context& context, Batch& batch);
void add_frames(const Port& port, const FrameCounts& counts, Batch& batch);

}  // namespace fabricscope::neighbors
