// The history of a long period is asked for as one sample a step.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "diagnose/why/asker.hpp"
#include "diagnose/why/period.hpp"

namespace fabricscope::diagnose::why {

// A subquery's steps fall on multiples of their length since 1970, which would leave out the newest
// samples. So the series is delayed until the period ends on such a step.
class Thinning {
 public:
  // `samples` is how many a series has in the period.
  Thinning(const Period& period, double samples) : period_(period) {
    if (samples <= 1.5 * kMostSamples) return;
    step_ = std::max(std::round(period.length() / kMostSamples), 1.0);
    const double end = std::round(period.end * 1000) / 1000;
    delay_ = (std::floor(end / step_) + 1) * step_ - end;
  }

  std::string query(const std::string& series) const {
    if (step_ == 0) return series + period_.whole_range();
    return fmt::format("last_over_time({0}[{1}] offset {2}ms)[{3}:{1}] @ {4}", series,
                       span_text(step_), std::llround(delay_ * 1000),
                       span_text(period_.end - period_.past), std::llround(period_.end + delay_));
  }

  void put_in_place(std::span<Row> rows) const {
    for (Row& row : rows) {
      for (Point& point : row.points) point.time -= delay_;
    }
  }

 private:
  static constexpr double kMostSamples = 120;

  Period period_;
  double step_ = 0;  // none
  double delay_ = 0;
};

}  // namespace fabricscope::diagnose::why
