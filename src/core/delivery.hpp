// What crosses the ring: one whole pass of one source.
#pragma once

#include <cstdint>

#include "fabricscope/batch.hpp"
#include "fabricscope/clock.hpp"
#include "fabricscope/result.hpp"

namespace fabricscope {

struct Delivery {
  Batch batch;
  Result<void> outcome;
  Instant started;
  Duration took{};
  uint64_t dropped = 0;  // passes since the last delivery for which the ring had no room
};

}  // namespace fabricscope
