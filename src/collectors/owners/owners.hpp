// Who uses each RDMA device, from RDMA netlink and /proc.
#pragma once

#include "fabricscope/collector.hpp"

namespace fabricscope::owners {

// The default holds only while `interval` is not set either.
inline constexpr Setting<Duration> kCensusInterval{
    "owners.interval", "15s", {.least = "10ms", .most = "1h"}};
inline constexpr Setting<uint64_t> kMaxPerDevice{"owners.max_per_device", "12", {.most = "1000"}};
inline constexpr Setting<uint64_t> kQueriesPerSecond{
    "owners.queries_per_second", "100", {.least = "1", .most = "1000000"}};
inline constexpr Setting<uint64_t> kMaxQueuePairs{
    "owners.max_queue_pairs", "16384", {.most = "250000"}};

extern const CollectorType kType;

}  // namespace fabricscope::owners
