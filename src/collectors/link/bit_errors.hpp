// The denominator of the pre-FEC bit error rate, which almost no adapter counts. A link carries
// bits at its line rate whether or not there is traffic, so the clock can count them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "fabricscope/clock.hpp"

namespace fabricscope::link {

// The bits a second on the wire, coding and FEC included. `lanes` and `fec` may be unknown.
double line_rate(double bits_per_second, std::optional<double> lanes, std::string_view fec);

class BitErrors {
 public:
  static constexpr Duration kWindow = 30s;

  struct Observation {
    Instant at;
    double errors;
    std::optional<double> line_rate;  // nothing while the link is down
  };

  // An observation that it has seen already changes nothing.
  void observe(const Observation& now);
  // Leaves the errors of a link that went down and trained anew out of the ratio.
  void restart_window() { window_start_.reset(); }

  double bit_times() const { return bit_times_; }
  // Over one to two windows, or less at first. Nothing until two observations span time up.
  std::optional<double> ratio() const;

 private:
  struct Mark {
    Instant at;
    double errors;
    double bit_times;
  };

  std::optional<Observation> last_;
  double bit_times_ = 0;
  std::optional<Mark> window_start_;
  Mark next_start_{};
};

}  // namespace fabricscope::link
