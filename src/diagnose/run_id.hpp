// What tells one snapshot, or one run of `probe`, from every other.
#pragma once

#include <fmt/core.h>

#include <random>
#include <string>

namespace fabricscope::diagnose {

// A random UUID, as RFC 9562 has it.
inline std::string new_run_id() {
  std::random_device random;
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}", random(), random() & 0xFFFF,
                     random() & 0xFFF, 0x8000 | (random() & 0x3FFF), random() & 0xFFFF, random());
}

}  // namespace fabricscope::diagnose
