// The packets that this machine dropped, from the kernel's drop_monitor.
#pragma once

#include "fabricscope/collector.hpp"

namespace fabricscope::drops {

// roce, all or none.
Result<void> check_traffic(std::string_view word);

inline constexpr Setting<std::string> kSoftware{"drops.software", "roce", {.check = check_traffic}};
inline constexpr Setting<std::string> kHardware{"drops.hardware", "all", {.check = check_traffic}};
inline constexpr Setting<uint64_t> kMaxFlows{"drops.max_flows", "128", {.most = "10000"}};
inline constexpr Setting<uint64_t> kAlertsPerSecond{
    "drops.alerts_per_second", "20000", {.least = "1", .most = "10000000"}};

extern const CollectorType kType;

}  // namespace fabricscope::drops
