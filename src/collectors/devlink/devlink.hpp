// What a driver says of its adapter through devlink: health, firmware and packet traps.
#pragma once

#include "fabricscope/collector.hpp"

namespace fabricscope::devlink {

Result<void> check_handle(std::string_view handle);

inline constexpr Setting<TextList> kInclude{"devlink.include", "", {.check = check_handle}};
inline constexpr Setting<Duration> kFirmwareInterval{
    "devlink.firmware_interval", "5m", {.least = "10ms", .most = "24h"}};
inline constexpr Setting<Duration> kTrapInterval{
    "devlink.trap_interval", "30s", {.least = "10ms", .most = "1h"}};
inline constexpr Setting<uint64_t> kMaxTraps{"devlink.max_traps", "8", {.most = "1000"}};

extern const CollectorType kType;

}  // namespace fabricscope::devlink
