// The switches' side: drops, port counters and RoCE traffic, from the sFlow that they send.
#pragma once

#include "fabricscope/collector.hpp"
#include "formats/subnet.hpp"

namespace fabricscope::sflow {

Result<void> check_listen(std::string_view text);
Result<void> check_switch_alias(std::string_view text);
Result<void> check_port_alias(std::string_view text);

inline constexpr Setting<std::string> kListen{"sflow.listen", "", {.check = check_listen}};
inline constexpr Setting<TextList> kAllow{"sflow.allow", "", {.check = packet::check_subnet}};
inline constexpr Setting<TextList> kSwitchAliases{
    "sflow.switch_aliases", "", {.check = check_switch_alias}};
inline constexpr Setting<TextList> kPortAliases{
    "sflow.port_aliases", "", {.check = check_port_alias}};
inline constexpr Setting<uint64_t> kMaxSwitches{"sflow.max_switches", "256", {.most = "4096"}};
inline constexpr Setting<uint64_t> kMaxPorts{"sflow.max_ports", "4096", {.most = "65536"}};
inline constexpr Setting<uint64_t> kMaxFlows{"sflow.max_flows", "8192", {.most = "65536"}};
inline constexpr Setting<Duration> kExpiry{"sflow.expiry", "5m", {.least = "10ms", .most = "24h"}};

extern const CollectorType kType;

}  // namespace fabricscope::sflow
