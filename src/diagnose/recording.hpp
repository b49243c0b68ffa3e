// A piece of the flight recorder's history, with names and wall-clock times: for the page to draw
// and for a snapshot to keep.
#pragma once

#include "diagnose/evidence.hpp"

namespace fabricscope::diagnose {

struct Curve {
  struct Point {
    WallTime time;
    Value value;
  };

  std::string name;
  Labels labels;
  // The oldest first. Of readings in a row that are all the same, only the first and the last are
  // here, so points are not evenly spaced.
  std::vector<Point> points;
};

struct Recording {
  static constexpr size_t kMostPoints = 100'000;
  static constexpr size_t kMostSeries = 20'000;

  std::string node;
  std::vector<Curve> series;  // sorted by name
  bool truncated = false;     // the window was shortened, or series left out, to keep those bounds
};

// With no names, of every series.
Recording recording_of(const History& history, const Snapshot& snapshot, Duration window,
                       std::span<const std::string> names = {});

// {node, truncated, series: [{name, labels, points: [[unix_seconds, value], ...]}]}
std::string to_json(const Recording& recording);
Result<Recording> recording_from_json(std::string_view text);

}  // namespace fabricscope::diagnose
