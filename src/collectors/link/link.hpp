// The Ethernet or IPoIB link below each RDMA port: state, FEC, errors, pause and PFC.
#pragma once

#include "fabricscope/collector.hpp"

namespace fabricscope::link {

inline constexpr Setting<Duration> kSettingsInterval{
    "link.settings_interval", "30s", {.least = "10ms", .most = "1h"}};
inline constexpr Setting<Duration> kLockBudget{
    "link.lock_budget", "250ms", {.least = "1ms", .most = "1m"}};
inline constexpr Setting<TextList> kStatistics{"link.statistics", "", {.check = check_pattern}};

extern const CollectorType kType;

}  // namespace fabricscope::link
