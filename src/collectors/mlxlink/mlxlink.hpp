// Bit errors and the module of a native InfiniBand port, from NVIDIA's mlxlink.
#pragma once

#include "fabricscope/collector.hpp"
#include "inventory/netdevs.hpp"
#include "sys/subprocess.hpp"

namespace fabricscope::mlxlink {

inline constexpr Setting<std::string> kProgram{
    "mlxlink.program", "/usr/bin/mlxlink", {.check = sys::check_program_path}};
inline constexpr Setting<Duration> kRunInterval{
    "mlxlink.interval", "1m", {.least = "10ms", .most = "24h"}};
inline constexpr Setting<Duration> kTimeout{
    "mlxlink.timeout", "10s", {.least = "10ms", .most = "5m"}};

extern const CollectorType kType;

// Whether this collector is on and covers the port behind `netdev`. Then `link` leaves that port's
// FEC bit errors to it, and `optics` the module, so that no series is exported twice.
bool takes_over(const Context& context, const Netdev& netdev);

}  // namespace fabricscope::mlxlink
