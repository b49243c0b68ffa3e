// What the readers of one adapter share during a pass.
#pragma once

#include <cstdint>

#include "fabricscope/clock.hpp"
#include "fabricscope/settings.hpp"

namespace fabricscope::rdma {

// The settings that decide which files are read.
struct Choice {
  Filter counters;
  bool node_exporter = false;
  uint64_t descriptors = 0;  // this adapter's share

  bool operator==(const Choice&) const = default;
};

struct ReadCounts {
  uint64_t counters = 0;
  uint64_t hw_counters = 0;
  uint64_t attributes = 0;
};

struct Reading {
  Instant now;
  Duration interval;
  const Choice& choice;
  ReadCounts& reads;
  uint64_t spare_descriptors;
};

}  // namespace fabricscope::rdma
