// The rules on GPUs, and their settings.
#pragma once

#include "diagnose/checks/options.hpp"

namespace fabricscope::diagnose {

inline constexpr Threshold kNvlinkErrors{"checks.nvlink_errors_per_second", "1"};
inline constexpr Setting<Duration> kXidHold{"checks.xid_hold", "1h"};

Rules gpu_rules;

}  // namespace fabricscope::diagnose
