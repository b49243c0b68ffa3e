// The settings that the command, the mesh and the responder share.
#pragma once

#include <string>

#include "fabricscope/settings.hpp"
#include "formats/subnet.hpp"

namespace fabricscope::probe {

using packet::Address;
using packet::Subnet;

// "192.0.2.7", or "192.0.2.7@mlx5_3" to say which device probes it.
struct Peer {
  static Result<Peer> parse(std::string_view text);

  Address address;
  std::string device;
};

// "500M" or "10Gbit/s", in megabits a second.
Result<uint32_t> parse_rate(std::string_view text);
std::string rate_text(double megabits_per_second);

Result<void> check_peer(std::string_view text);
Result<void> check_rate(std::string_view text);

inline constexpr Setting<TextList> kPeers{"probe.peers", "", {.check = check_peer}};
inline constexpr Setting<uint64_t> kMaxPeers{
    "probe.max_peers", "64", {.least = "1", .most = "1024"}};
inline constexpr Setting<Duration> kPeriod{"probe.interval", "2s", {.least = "20ms", .most = "1h"}};
inline constexpr Setting<Duration> kTimeout{"probe.timeout", "1s", {.least = "10ms", .most = "1m"}};
inline constexpr Setting<uint64_t> kPaths{"probe.paths", "16", {.least = "1", .most = "128"}};
inline constexpr Setting<uint64_t> kTrafficClass{"probe.traffic_class", "0", {.most = "255"}};
inline constexpr Setting<uint64_t> kServiceLevel{"probe.service_level", "0", {.most = "15"}};
inline constexpr Setting<uint64_t> kGidIndex{"probe.gid_index", "0", {.most = "255"}};
inline constexpr Setting<uint64_t> kUdpPort{"probe.port", "19401", {.least = "1", .most = "65535"}};
inline constexpr Setting<TextList> kAllow{"probe.allow", "", {.check = packet::check_subnet}};
inline constexpr Setting<uint64_t> kAnswersPerSecond{
    "probe.answers_per_second", "5000", {.least = "1", .most = "100000"}};
inline constexpr Setting<std::string> kMaxBandwidth{
    "probe.max_bandwidth", "", {.check = check_rate}};
inline constexpr Setting<Duration> kMaxDuration{
    "probe.max_duration", "10s", {.least = "100ms", .most = "10m"}};

inline constexpr const Option* kOptions[] = {
    &kPeers,      &kMaxPeers,     &kPeriod,           &kTimeout,
    &kPaths,      &kTrafficClass, &kServiceLevel,     &kGidIndex,
    &kUdpPort,    &kAllow,        &kAnswersPerSecond, &kMaxBandwidth,
    &kMaxDuration};

}  // namespace fabricscope::probe
