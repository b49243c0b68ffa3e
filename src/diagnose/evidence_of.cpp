#include "core/history.hpp"
#include "diagnose/by_name.hpp"
#include "diagnose/evidence.hpp"
#include "inventory/state_dir.hpp"

namespace fabricscope::diagnose {
namespace {

// A verdict is no evidence, and node_exporter's names say everything twice.
bool is_evidence(const Metric& metric) {
  return !metric.name.starts_with("fabric_check_") && !metric.name.starts_with("node_infiniband_");
}

// Is told of each series' readings, the newest first.
struct Observer {
  struct Reach {
    Moment newest;
    Moment oldest;
    bool is_counter;
  };

  void take(const History::Series& series, const Value& value, const Moment& moment) {
    if (series.number >= Evidence::kMostObservations) {
      overflowed = true;
    } else if (series.number == observations.size()) {
      begin(series, value, moment);
    } else {
      go_back(observations[series.number], reaches[series.number], value, moment);
    }
  }

  void begin(const History::Series& series, const Value& value, const Moment& moment) {
    const bool is_counter = series.metric.type == Metric::Type::counter;
    const double level = is_counter ? 0 : value.real();
    observations.push_back({.name = std::string(series.metric.name),
                            .labels = parse_labels(series.labels),
                            .first = value,
                            .last = value,
                            .current = series.is_current,
                            .least = level,
                            .most = level});
    reaches.push_back({moment, moment, is_counter});
  }

  static void go_back(Observation& seen, Reach& reach, const Value& value, const Moment& moment) {
    const Value later = std::exchange(seen.first, value);
    const Duration gap = std::exchange(reach.oldest, moment).longest_since(moment);
    seen.span = reach.newest.middle() - moment.middle();
    if (value.number == later.number) return;
    if (!reach.is_counter) {
      seen.least = std::min(seen.least, value.real());
      seen.most = std::max(seen.most, value.real());
      seen.changes += 1;
    } else if (const auto rise = rise_between(value, later)) {
      seen.rise += *rise;
      seen.peak_per_second = std::max(seen.peak_per_second, *rise / seconds(gap));
    } else {
      // It is taken to have started again at zero. If it did not, a peak would be far off.
      seen.rise += later.real();
      seen.resets += 1;
    }
  }

  std::vector<Observation> observations;
  std::vector<Reach> reaches;
  bool overflowed = false;
};

}  // namespace

SourceReport report_of(const SourceState& source) {
  SourceReport report{source.collector, source.source, source.state};
  if (source.reason) report.problems.push_back(*source.reason);
  if (source.batch) {
    std::ranges::copy(source.batch->problems(), std::back_inserter(report.problems));
  }
  return report;
}

Evidence evidence_of(const History& history, const Snapshot& snapshot, Duration window) {
  Observer observer;
  const Duration covered = history.replay(snapshot.published - window, is_evidence,
                                          std::bind_front(&Observer::take, &observer));
  for (Observation& seen : observer.observations) {
    if (seen.resets > 0) continue;
    // Peaks are reckoned low where a pass took long, but none is below the mean.
    seen.peak_per_second = std::max(seen.peak_per_second, seen.per_second().value_or(0));
  }

  Evidence evidence{snapshot.node, boot_id(), history.clock().wall(), std::min(window, covered)};
  evidence.settled = has_two_passes(snapshot);
  evidence.observations = sorted_by_name(std::move(observer.observations));
  for (const SourceState& source : snapshot.sources) {
    if (source.collector != kChecksSource) evidence.sources.push_back(report_of(source));
  }
  if (observer.overflowed) {
    evidence.sources.push_back({"recorder",
                                "node",
                                State::failed,
                                {failure(Cause::limit, "more than {} series; the rest are left out",
                                         Evidence::kMostObservations)}});
  }
  return evidence;
}

bool has_two_passes(const Snapshot& snapshot) {
  return std::ranges::none_of(snapshot.sources, [](const SourceState& source) {
    const bool has_one = source.state == State::up && source.passes < 2;
    return source.collector != kChecksSource && (has_one || source.state == State::starting);
  });
}

}  // namespace fabricscope::diagnose
