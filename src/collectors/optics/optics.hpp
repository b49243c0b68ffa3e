// The transceiver or cable in each covered netdev's cage.
#pragma once

#include "fabricscope/collector.hpp"

namespace fabricscope::optics {

inline constexpr Setting<Duration> kReadInterval{
    "optics.interval", "30s", {.least = "10ms", .most = "24h"}};
inline constexpr Setting<Duration> kLockBudget{
    "optics.lock_budget", "250ms", {.least = "1ms", .most = "1m"}};

extern const CollectorType kType;

}  // namespace fabricscope::optics
