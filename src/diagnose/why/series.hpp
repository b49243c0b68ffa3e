// One series over the period and its past, and what can be read off it.
#pragma once

#include <optional>
#include <vector>

#include "diagnose/why/asker.hpp"
#include "diagnose/why/period.hpp"

namespace fabricscope::diagnose::why {

struct Series {
  const Source* source = nullptr;
  Labels labels;  // under the daemon's names
  std::string selector;
  std::vector<Point> points;  // never empty

  const std::string& operator[](std::string_view name) const { return label_of(labels, name); }
  std::vector<double> values(double from, double to) const;
};

// A counter.
struct Rise {
  const Series* series = nullptr;
  double count = 0;  // in the period
  double now = 0;    // a second: of the period, or of its last third if that is more
  std::optional<double> before{};
  double onset = 0;

  explicit operator bool() const { return series != nullptr; }
  // With no past, nothing can be called old.
  bool is_new() const { return now > 4 * before.value_or(0); }
  double excess() const { return now - before.value_or(0); }
};

// A gauge.
struct Course {
  const Series* series = nullptr;
  double before = 0;  // with no past, the first value
  double now = 0;     // the median of the period's last third
  double last = 0;
  double odd = 0;  // the last value that was not `before`, if there is one
  double low = 0;
  double high = 0;
  double mean = 0;

  explicit operator bool() const { return series != nullptr; }
  // When it last left `before` for about this value.
  double onset(double value) const;
};

// A series that is only there while something is so.
struct Presence {
  double share = 0;  // of the period
  double onset = 0;  // of its last spell
  bool is_old = false;
  bool is_over = false;
};

// Both are empty if the period has too few samples.
Rise rise_of(const Series& series, const Period& period);
Course course_of(const Series& series, const Period& period);
Presence presence_of(const Series& series, const Period& period, double interval);

double median(std::vector<double> values);  // 0 of none
double mean(const std::vector<double>& values);

}  // namespace fabricscope::diagnose::why
