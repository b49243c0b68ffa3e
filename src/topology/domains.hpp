// From cables to the tree of domains that a scheduler takes. docs/topology.md has the rules.
#pragma once

#include "topology/heritage.hpp"
#include "topology/map.hpp"

namespace fabricscope::topology {

// `previous` may be empty. It is an error if no host has a cable, so that a good map never gives
// way to an empty one.
Result<Map> resolve(cabling::Cabling cabling, const Map& previous, Absence absence,
                    const ScaleUp& scale_up = {});

}  // namespace fabricscope::topology
