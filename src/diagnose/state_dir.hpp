// Where what must outlive the process is kept.
#pragma once

#include "fabricscope/settings.hpp"

namespace fabricscope::diagnose {

// The unit and the chart make it. fabricscope never does: without it, nothing is kept.
inline constexpr Setting<std::string> kStateDir{"state_dir", "/var/lib/fabricscope"};

}  // namespace fabricscope::diagnose
