#pragma once

#include <array>

#include "fabricscope/collector.hpp"
#include "inventory/rest.hpp"
#include "sys/subprocess.hpp"

namespace fabricscope::neighbors {

inline Result<void> check_role(std::string_view word) {
  return check_choice(word, std::array<std::string_view, 3>{"auto", "host", "switch"});
}

inline Result<void> check_source(std::string_view word) {
  return check_choice(word, std::array<std::string_view, 3>{"auto", "lldpd", "listener"});
}

// lldpcli runs in another folder.
inline Result<void> check_socket_path(std::string_view path) {
  if (path.starts_with('/')) return {};
  return failure(Cause::malformed, "a socket is named by its absolute path");
}

// A pattern, or a subnet such as 10.1.0.0/16.
Result<void> check_network_rule(std::string_view rule);

inline constexpr Setting<TextList> kNetdevs{"neighbors.netdevs", "", {.check = check_pattern}};
inline constexpr Setting<std::string> kRole{"neighbors.role", "auto", {.check = check_role}};
inline constexpr Setting<std::string> kSource{"neighbors.source", "auto", {.check = check_source}};
inline constexpr Setting<std::string> kLldpdSocket{
    "neighbors.lldpd_socket", "/run/lldpd.socket", {.check = check_socket_path}};
inline constexpr Setting<std::string> kLldpcli{
    "neighbors.lldpcli", "/usr/sbin/lldpcli", {.check = sys::check_program_path}};
inline constexpr Setting<bool> kInfiniband{"neighbors.infiniband", "false"};
inline constexpr Setting<Duration> kQueryInterval{
    "neighbors.interval", "30s", {.least = "10ms", .most = "24h"}};
inline constexpr Setting<uint64_t> kMaxPerPort{
    "neighbors.max_per_port", "4", {.least = "1", .most = "64"}};

inline constexpr Setting<TextList> kScaleOut{
    "networks.scale_out", "", {.check = check_network_rule}};
inline constexpr Setting<TextList> kStorage{"networks.storage", "", {.check = check_network_rule}};
inline constexpr Setting<TextList> kOther{"networks.other", "", {.check = check_network_rule}};

// Between two questions to lldpd, or to an InfiniBand neighbour.
inline Duration query_interval(const Settings& settings) {
  return settings.get(follows_interval(settings, kQueryInterval) ? kInterval : kQueryInterval);
}

}  // namespace fabricscope::neighbors
