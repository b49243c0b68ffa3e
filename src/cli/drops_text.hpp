// Drops in a sentence each, for a person to read.
#pragma once

#include <span>
#include <string>

#include "diagnose/victims.hpp"

namespace fabricscope::cli {

// What a record of /api/v1/drops says, besides its two ends.
struct DropSummary {
  std::string place;   // "leaf3 Ethernet12"
  std::string reason;  // sFlow's
  std::string detail;  // the trap, or the kernel's reason or function
  std::string protocol;
  std::string operation;
  std::string source_mac;
  std::string destination_mac;
  uint64_t count = 0;
  uint64_t sampling_rate = 0;  // 0 unless it was sampled
  diagnose::Loss loss;
};

// Sums those that read the same, and shows the `limit` largest; 0 shows all.
std::string drop_lines(std::span<const DropSummary> drops, size_t limit);

}  // namespace fabricscope::cli
