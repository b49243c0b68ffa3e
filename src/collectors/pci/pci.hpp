// The adapter as a PCI Express device: its link, the path above it, its errors and temperature.
#pragma once

#include "fabricscope/collector.hpp"

namespace fabricscope::pci {

inline constexpr Setting<Duration> kTemperatureInterval{
    "pci.temperature_interval", "30s", {.least = "10ms", .most = "1h"}};

extern const CollectorType kType;

}  // namespace fabricscope::pci
