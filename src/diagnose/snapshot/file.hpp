// A saved snapshot: one JSON object whose last line is the SHA-256 of all the lines before it.
// docs/snapshots.md has the format, which every later release must still read.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/checks/finding.hpp"
#include "diagnose/recording.hpp"
#include "sys/fd.hpp"

namespace fabricscope::diagnose {

inline constexpr std::string_view kSnapshotFormat = "fabricscope-snapshot";
inline constexpr uint64_t kSnapshotVersion = 2;
inline constexpr size_t kMostSnapshotBytes = 64 << 20;
inline constexpr size_t kMostNoteBytes = 1024;

// A new critical finding that made the daemon save.
struct Trigger {
  std::string check;
  Place place;
  std::string evidence;

  std::string subject() const;  // the same for the same fault at the same place
};

// The first line.
struct SnapshotHead {
  static constexpr size_t kMostTriggers = 16;

  std::string run_id;
  std::string node;
  WallTime taken;                  // to the second; the evidence has it finer
  std::optional<Duration> uptime;  // the node's, which no setting of its clock disturbs
  bool by_daemon = false;          // who collected
  std::string written_by;
  std::string note{};
  std::vector<Trigger> triggers{};  // none if a person asked for it

  static SnapshotHead of(const Evidence& evidence, bool by_daemon);

  int64_t timestamp_seconds() const { return std::chrono::system_clock::to_time_t(taken); }

  // "snapshot-gpu01-20260114T031502Z-1f0c9a2e.json"; the daemon's begin with kAutomaticPrefix.
  std::string file_name() const;
};

inline constexpr std::string_view kAutomaticPrefix = "auto-";

struct SavedSnapshot {
  SnapshotHead head;
  Verdict verdict;
  Evidence evidence;
  Recording history{};
  std::string sha256{};
};

using ByteSink = std::function<Result<void>(std::string_view)>;
// Gives the history a few series at a time, so that it need never be in memory whole.
using NextHistory = std::function<std::optional<Recording>()>;

// Returns the hash. EFBIG once it would be more than `most_bytes`.
Result<std::string> write_snapshot(const SnapshotHead& head, const Verdict& verdict,
                                   const Evidence& evidence, const NextHistory& next_history,
                                   const ByteSink& sink, size_t most_bytes = kMostSnapshotBytes);

// From a file or a pipe. Errors name the path, and are all `malformed` or `missing`.
Result<SavedSnapshot> read_snapshot(const std::string& path);
// Reads no further than the first line, so it checks no hash.
Result<SnapshotHead> read_snapshot_head(const sys::Fd& file);

std::string utc_text(WallTime time);  // "2026-01-14T03:15:02Z"

}  // namespace fabricscope::diagnose
