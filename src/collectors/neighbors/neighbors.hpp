// The switch and switch port at the other end of each cable.
#pragma once

#include "fabricscope/collector.hpp"

namespace fabricscope::neighbors {

extern const CollectorType kType;

}  // namespace fabricscope::neighbors
