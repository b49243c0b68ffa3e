// The continuous probe: one small round trip to each peer at a time, over each path in turn.
#pragma once

#include "fabricscope/collector.hpp"

namespace fabricscope::probe {

std::unique_ptr<Collector> make_mesh();

}  // namespace fabricscope::probe
