// Real round trips to configured peers, and the answers to theirs.
#pragma once

#include "fabricscope/collector.hpp"

namespace fabricscope::probe {

// Whether the settings name a peer to probe or to answer, which switches the collector on.
bool is_asked_for(const Settings& settings);

extern const CollectorType kType;

}  // namespace fabricscope::probe
