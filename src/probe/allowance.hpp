// A token bucket.
#pragma once

#include <algorithm>

#include "fabricscope/clock.hpp"

namespace fabricscope::probe {

class Allowance {
 public:
  // Whether there is room for one more, at `per_second` with at most `burst` saved up.
  bool take(Instant now, double per_second, double burst) {
    spent_ = std::max(0.0, spent_ - seconds(now - counted_) * per_second);
    counted_ = now;
    if (spent_ + 1 > std::max(burst, 1.0)) return false;
    spent_ += 1;
    return true;
  }

 private:
  double spent_ = 0;
  Instant counted_;
};

}  // namespace fabricscope::probe
