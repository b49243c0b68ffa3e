// RDMA devices' identity, state and counters, from sysfs.
#pragma once

#include "fabricscope/collector.hpp"

namespace fabricscope::rdma {

Result<void> check_compat(std::string_view name);

inline constexpr Setting<TextList> kCompat{"compat", "", {.check = check_compat}};
inline constexpr Setting<TextList> kIncludeCounters{
    "rdma.include_counters", "", {.check = check_pattern}};
inline constexpr Setting<TextList> kExcludeCounters{
    "rdma.exclude_counters", "", {.check = check_pattern}};
// The default holds only while `interval` is not set either: who asks for a pace gets it.
inline constexpr Setting<Duration> kVfInterval{
    "rdma.vf_interval", "30s", {.least = "10ms", .most = "1h"}};
inline constexpr Setting<bool> kUnownedCounters{"rdma.unowned_vf_counters", "true"};
inline constexpr Setting<uint64_t> kKeptDescriptors{
    "rdma.kept_descriptors", "2000", {.most = "30000"}};

extern const CollectorType kType;

}  // namespace fabricscope::rdma
