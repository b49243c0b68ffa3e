#include "diagnose/why/series.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fabricscope::diagnose::why {
namespace {

constexpr int kSlicesOfThePast = 4;

struct Gain {
  double count = 0;
  double seconds = 0;

  double rate() const { return seconds > 0 ? count / seconds : 0; }
};

// A counter that fell was reset. What it then shows may be older than the fall, and is no gain.
double step(Point from, Point to) {
  return std::max(to.value - from.value, 0.0);
}

// Over the time that has samples, where rate() would divide by the whole range.
Gain gain(const std::vector<Point>& points, double from, double to) {
  Gain sum;
  for (size_t i = 1; i < points.size(); ++i) {
    if (points[i].time <= from || points[i].time > to) continue;
    sum.count += step(points[i - 1], points[i]);
    sum.seconds += points[i].time - points[i - 1].time;
  }
  return sum;
}

// The lower median of its slices, so that neither an earlier episode nor a fault that began
// somewhat before the period passes for what is usual.
std::optional<double> usual_rate(const std::vector<Point>& points, const Period& period) {
  const double first = std::max(period.past, points.front().time);
  const double slice = (period.start - first) / kSlicesOfThePast;
  std::vector<double> rates;
  for (int i = 0; i < kSlicesOfThePast && slice > 0; ++i) {
    const Gain part = gain(points, first + i * slice, first + (i + 1) * slice);
    if (part.seconds > 0) rates.push_back(part.rate());
  }
  if (rates.empty()) return std::nullopt;
  std::ranges::sort(rates);
  return rates[(rates.size() - 1) / 2];
}

// The start of the stretch that gains most over `rate`, among those that end after `start`.
double onset_of(const std::vector<Point>& points, double rate, double start) {
  double onset = start;
  double best = 0;
  double sum = 0;
  double began = 0;
  for (size_t i = 1; i < points.size(); ++i) {
    if (sum <= 0) {
      sum = 0;
      began = points[i].time;
    }
    sum += step(points[i - 1], points[i]) - rate * (points[i].time - points[i - 1].time);
    if (points[i].time > start && sum > best) {
      best = sum;
      onset = began;
    }
  }
  return onset;
}

}  // namespace

std::vector<double> Series::values(double from, double to) const {
  std::vector<double> found;
  for (const Point point : points) {
    if (point.time > from && point.time <= to) found.push_back(point.value);
  }
  return found;
}

Rise rise_of(const Series& series, const Period& period) {
  const Gain whole = gain(series.points, period.start, period.end);
  if (whole.seconds == 0) return {};
  Rise rise{&series, whole.count,
            std::max(whole.rate(), gain(series.points, period.last_third(), period.end).rate()),
            usual_rate(series.points, period)};
  rise.onset = onset_of(series.points, (rise.now + rise.before.value_or(0)) / 2, period.start);
  return rise;
}

Course course_of(const Series& series, const Period& period) {
  const std::vector<double> values = series.values(period.start, period.end);
  if (values.empty()) return {};
  std::vector<double> past = series.values(period.past, period.start);
  past.resize((past.size() + 1) / 2);
  const std::vector<double> late = series.values(period.last_third(), period.end);
  const double before = past.empty() ? values.front() : median(past);
  const auto odd =
      std::find_if(values.rbegin(), values.rend(), [&](double value) { return value != before; });
  return {.series = &series,
          .before = before,
          .now = late.empty() ? values.back() : median(late),
          .last = values.back(),
          .odd = odd == values.rend() ? before : *odd,
          .low = std::ranges::min(values),
          .high = std::ranges::max(values),
          .mean = mean(values)};
}

double Course::onset(double value) const {
  const auto is_near = [&](Point point) {
    return std::abs(point.value - value) < std::abs(point.value - before);
  };
  const std::vector<Point>& points = series->points;
  const auto latest = std::find_if(points.rbegin(), points.rend(), is_near);
  if (latest == points.rend()) return points.front().time;
  return std::find_if_not(latest, points.rend(), is_near).base()->time;
}

Presence presence_of(const Series& series, const Period& period, double interval) {
  const auto seconds_in = [&](double from, double to) {
    return static_cast<double>(series.values(from, to).size()) * interval;
  };
  const std::vector<Point>& points = series.points;
  size_t first = points.size() - 1;
  while (first > 0 && points[first].time - points[first - 1].time < 2.5 * interval) --first;
  const double past = period.start - period.past;
  // What comes and goes all through the past is old too.
  const bool was_always_so = seconds_in(period.past, period.past + past / 3) > 0 &&
                             seconds_in(period.past, period.start) > past / 5;
  return {.share = std::min(seconds_in(period.start, period.end) / period.length(), 1.0),
          .onset = points[first].time,
          .is_old = period.can_call_old() && was_always_so,
          .is_over = points.back().time < period.end - 2.5 * interval};
}

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double mean(const std::vector<double>& values) {
  if (values.empty()) return 0;
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

}  // namespace fabricscope::diagnose::why
