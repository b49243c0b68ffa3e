#include "diagnose/recording.hpp"

#include <algorithm>

#include "core/history.hpp"
#include "diagnose/by_name.hpp"

namespace fabricscope::diagnose {
namespace {

// Counts the points that it has no room for too.
struct Tracer {
  void take(const History::Series& series, const Value& value, WallTime time) {
    if (series.number >= Recording::kMostSeries) {
      lacks_series = true;
      return;
    }
    if (series.number == curves.size()) {
      curves.push_back({std::string(series.metric.name), parse_labels(series.labels)});
      runs.emplace_back(value, 0);
    }
    auto& [run_value, run_length] = runs[series.number];
    run_length = std::exchange(run_value, value).number == value.number ? run_length + 1 : 1;
    const bool adds = run_length <= 2;
    points += adds ? 1 : 0;
    if (points > Recording::kMostPoints) return;
    std::vector<Curve::Point>& curve = curves[series.number].points;
    if (adds) curve.push_back({time, value});
    curve.back().time = time;
  }

  std::vector<Curve> curves;
  std::vector<std::pair<Value, size_t>> runs;
  size_t points = 0;
  bool lacks_series = false;
};

}  // namespace

Recording recording_of(const History& history, const Snapshot& snapshot, Duration window,
                       std::span<const std::string> names) {
  const auto wanted = [&](const Metric& metric) {
    return names.empty() || std::ranges::find(names, metric.name) != names.end();
  };
  const Instant now = history.clock().now();
  const WallTime wall = history.clock().wall();

  Recording recording{snapshot.node};
  // It ends: two passes of kMostSeries are fewer than kMostPoints.
  while (true) {
    Tracer tracer;
    const Duration covered = history.replay(
        snapshot.published - window, wanted,
        [&](const History::Series& series, const Value& value, const Moment& moment) {
          tracer.take(series, value, wall - (now - moment.middle()));
        });
    recording.truncated |= tracer.lacks_series || tracer.points > Recording::kMostPoints;
    if (tracer.points <= Recording::kMostPoints || window == 0s) {
      recording.series = sorted_by_name(std::move(tracer.curves));
      for (Curve& curve : recording.series) std::ranges::reverse(curve.points);
      return recording;
    }
    const double share = 0.9 * Recording::kMostPoints / static_cast<double>(tracer.points);
    window = std::chrono::duration_cast<Duration>(std::min(window, covered) * share);
  }
}

}  // namespace fabricscope::diagnose
