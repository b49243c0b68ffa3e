// What a node's series did over a window. Checks, snapshots and the page all start from this, and
// cannot tell whether it was measured here, fetched from a daemon or read from a file.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/snapshot.hpp"

namespace fabricscope {
class History;
}

namespace fabricscope::diagnose {

inline constexpr Duration kUsualWindow = 60s;
inline constexpr Duration kLongestWindow = 24h;
// The daemon's source of verdicts, which is no part of the evidence.
inline constexpr std::string_view kChecksSource = "checks";

using Labels = std::vector<std::pair<std::string, std::string>>;

// One counter or gauge.
struct Observation {
  std::string name;
  Labels labels;  // without the empty ones
  Value first = 0;
  Value last = 0;
  Duration span{};      // from the first reading to the last; zero if there was only one
  bool current = true;  // false if the series ended within the window

  // Of a counter.
  double rise = 0;  // which a reset does not undo
  double peak_per_second = 0;
  unsigned resets = 0;

  // Of a gauge.
  double least = 0;
  double most = 0;
  unsigned changes = 0;

  bool is_counter() const { return name.ends_with("_total"); }
  std::string_view label(std::string_view label_name) const;  // empty if it has none
  std::optional<double> per_second() const;                   // none from a single reading
};

struct SourceReport {
  std::string collector;
  std::string source;
  State state = State::starting;
  std::vector<Error> problems;  // first the reason for its state, if there is one
};

SourceReport report_of(const SourceState& source);

struct Evidence {
  static constexpr size_t kMostObservations = 100'000;

  std::string node;
  std::string boot_id;
  WallTime taken;
  Duration window{};  // as much as there was of what was asked for
  std::vector<SourceReport> sources;
  std::vector<Observation> observations;  // sorted by name
  bool settled = true;  // false while some source has not made the two passes that a rate needs

  std::span<const Observation> named(std::string_view name) const;
};

// `first` is the reading that stood when the window began, so the span of a series that is read
// seldom can be longer than the window.
Evidence evidence_of(const History& history, const Snapshot& snapshot, Duration window);
bool has_two_passes(const Snapshot& snapshot);

std::string to_json(const Evidence& evidence);
Result<Evidence> evidence_from_json(std::string_view text);

Result<Duration> parse_window(std::string_view text);
// From the form that Batch::labels gives.
Labels parse_labels(std::string_view text);

}  // namespace fabricscope::diagnose
