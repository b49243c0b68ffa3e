#include "diagnose/snapshot/keep.hpp"

#include <algorithm>
#include <map>

#include "core/history.hpp"
#include "diagnose/snapshot/shelf.hpp"
#include "inventory/state_dir.hpp"
#include "sys/draft.hpp"
#include "sys/log.hpp"

namespace fabricscope::diagnose {
namespace {

// Ten minutes of these are a few hundred kilobytes, even if each of them is busy.
constexpr size_t kSeriesAtOnce = 64;
// Keeps a snapshot within what the reader takes, and the quota good for several.
constexpr uint64_t kMostBytes = 16 << 20;
constexpr Duration kShortestHistory = 10s;

// The names of the recorder's metrics, in groups of about kSeriesAtOnce series.
std::vector<TextList> groups_of(const History& history, Instant since) {
  std::map<std::string_view, size_t> series;
  const auto tally = [&](const Metric& metric) { return ++series[metric.name] == 0; };
  history.replay(since, tally, {});
  std::vector<TextList> groups;
  size_t size = kSeriesAtOnce;
  for (const auto& [name, count] : series) {
    size += count;
    if (size > kSeriesAtOnce) {
      groups.emplace_back();
      size = count;
    }
    groups.back().emplace_back(name);
  }
  return groups;
}

Result<uint64_t> write_once(const std::string& path, const SnapshotHead& head,
                            const Saver::Scene& scene, Duration window, uint64_t most_bytes) {
  const auto groups = groups_of(*scene.history, scene.snapshot->published - window);
  const auto next = [&, group = groups.begin()]() mutable -> std::optional<Recording> {
    if (group == groups.end()) return std::nullopt;
    Recording piece = recording_of(*scene.history, *scene.snapshot, window, *group++);
    piece.truncated |= window < scene.settings.get(kRetention);
    return piece;
  };
  sys::Draft draft = TRY(sys::Draft::begin(path));
  uint64_t bytes = 0;
  const auto sink = [&](std::string_view piece) {
    bytes += piece.size();
    return draft.write(piece);
  };
  TRY(write_snapshot(head, scene.verdict, scene.evidence, next, sink, most_bytes));
  TRY(draft.publish());
  return bytes;
}

// Half the quota at most, so that the first of a fault and the latest fit side by side.
Result<uint64_t> write_what_fits(const std::string& path, const SnapshotHead& head,
                                 const Saver::Scene& scene) {
  const uint64_t most_bytes = std::min(scene.settings.get(kSnapshotsBytes) / 2, kMostBytes);
  for (Duration window = scene.settings.get(kRetention);; window /= 2) {
    Result<uint64_t> bytes = write_once(path, head, scene, window, most_bytes);
    if (bytes || bytes.error().code != EFBIG) return bytes;
    if (window > kShortestHistory) continue;
    if (most_bytes == kMostBytes) return bytes;
    return failure(Cause::limit, "{}, which is half of {}", bytes.error().message,
                   kSnapshotsBytes.key);
  }
}

// A file from the future counts too, but not from a far one: the clock may have been set back.
Duration time_to_wait(const Shelved& file, const Saver::Scene& scene) {
  const Duration interval = scene.settings.get(kSnapshotsInterval);
  const Duration age = scene.evidence.taken - (file.head.taken + 1s);  // it is cut to the second
  return age > -interval - 1s ? std::clamp<Duration>(interval - age, 0s, interval) : 0s;
}

// That of the trigger which is free first.
Duration time_to_wait(std::span<const Shelved> files, const Saver::Scene& scene,
                      std::span<const Trigger> triggers, Heed heed) {
  if (heed == Heed::none) return 0s;
  Duration shortest = Duration::max();
  for (const Trigger& trigger : triggers) {
    Duration wait{};
    for (const Shelved& file : files) {
      const auto shows =
          std::ranges::count(file.head.triggers, trigger.subject(), &Trigger::subject);
      if (heed == Heed::all || shows > 0) wait = std::max(wait, time_to_wait(file, scene));
    }
    shortest = std::min(shortest, wait);
  }
  return shortest;
}

}  // namespace

Result<Kept> keep_snapshot(const Saver::Scene& scene, std::vector<Trigger> triggers, Heed heed) {
  Result<Shelf> opened = Shelf::open(scene.settings.get(kStateDir));
  if (!opened && opened.error().code == EWOULDBLOCK)
    return Kept{scene.settings.get(kSnapshotsInterval)};
  const Shelf shelf = TRY(std::move(opened));
  std::vector<Shelved> files = TRY(shelf.list());
  if (const Duration wait = time_to_wait(files, scene, triggers, heed); wait > 0s)
    return Kept{wait};

  SnapshotHead head = SnapshotHead::of(scene.evidence, true);
  head.triggers = std::move(triggers);
  Kept kept{.path = shelf.path_of(head)};
  const uint64_t bytes = TRY(write_what_fits(kept.path, head, scene).within(kept.path));
  files.push_back({head, bytes});

  for (const SnapshotHead& spare : surplus(files, scene.settings.get(kSnapshotsBytes))) {
    if (const auto removed = shelf.remove(spare); !removed) {
      // Else the folder would grow without end.
      TRY(shelf.remove(head));
      return removed.error().within("cannot make room");
    }
    if (spare.run_id == head.run_id) {
      kept.path.clear();
    } else {
      sys::log(sys::Severity::info, fmt::format("snapshots: deleted {}, to stay within {}",
                                                shelf.path_of(spare), kSnapshotsBytes.key));
      kept.deleted += 1;
    }
  }
  return kept;
}

}  // namespace fabricscope::diagnose
