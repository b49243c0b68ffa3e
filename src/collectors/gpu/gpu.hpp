// NVIDIA's GPUs: their health, their NVLinks, their errors, their adapters and their users.
#pragma once

#include "fabricscope/collector.hpp"
#include "inventory/inventory.hpp"
#include "sys/subprocess.hpp"

namespace fabricscope::gpu {

inline constexpr Setting<std::string> kProgram{
    "gpu.program", "/usr/bin/nvidia-smi", {.check = sys::check_program_path}};
// In place of programs.root, for a driver that lives in a container of its own.
inline constexpr Setting<std::string> kRoot{"gpu.root", "", {.check = sys::check_program_root}};
inline constexpr Setting<Duration> kRunInterval{
    "gpu.interval", "30s", {.least = "10ms", .most = "24h"}};
inline constexpr Setting<Duration> kAsleepInterval{
    "gpu.asleep_interval", "10m", {.least = "10ms", .most = "24h"}};
inline constexpr Setting<Duration> kTimeout{"gpu.timeout", "20s", {.least = "10ms", .most = "5m"}};
inline constexpr Setting<std::string> kKernelLog{"gpu.kernel_log", "/dev/kmsg"};

extern const CollectorType kType;

}  // namespace fabricscope::gpu
