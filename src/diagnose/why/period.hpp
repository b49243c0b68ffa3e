// The time that is looked at, and the time before it that it is compared with.
#pragma once

#include <string>
#include <string_view>

#include "fabricscope/result.hpp"

namespace fabricscope::diagnose::why {

// In Unix seconds.
struct Period {
  double past = 0;  // where the time before it begins
  double start = 0;
  double end = 0;

  double length() const { return end - start; }
  double last_third() const { return end - length() / 3; }
  // What has stood for less than two minutes may be the very thing that is asked about.
  bool can_call_old() const { return start - past >= 120; }

  std::string range() const;        // "[10m] @ 1766672000", to follow a selector
  std::string past_range() const;   // the same for the time before
  std::string whole_range() const;  // and for both
};

// From --at and --since, either of which may be empty.
Result<Period> period_of(std::string_view at, std::string_view since, double now);

std::string range_of(double from, double to);
std::string span_text(double seconds);      // "10m", for PromQL and for people
std::string time_text(double time);         // "2026-03-01T14:05:00Z"
std::string clock_text(double time);        // "14:05:00"
std::string zoned_clock_text(double time);  // "14:05:00Z"

}  // namespace fabricscope::diagnose::why
