// Peers of queue pairs that were connected before the probes were there. The kernel knows only
// those of its connection manager.
#pragma once

#include <vector>

#include "collectors/flows/flow.hpp"

namespace fabricscope::flows {

// Looks once for each flow, in the interval of its first traffic.
void name_older_peers(const std::vector<Flow*>& flows);

}  // namespace fabricscope::flows
