// The daemon saves a snapshot by itself when a critical finding is new.
#pragma once

#include <memory>
#include <set>

#include "diagnose/snapshot/file.hpp"
#include "fabricscope/settings.hpp"

namespace fabricscope::diagnose {

inline constexpr Setting<bool> kSnapshotsEnabled{"snapshots.enabled", "true"};
// Shorter than the recorder's memory, so that a finding that has to wait is still in it.
inline constexpr Setting<Duration> kSnapshotsInterval{
    "snapshots.min_interval", "5m", {.least = "1s", .most = "24h"}};
inline constexpr Setting<uint64_t> kSnapshotsBytes{
    "snapshots.max_bytes", "67108864", {.least = "65536"}};

// Its methods are for one thread, and only the destructor waits for the disk: each other save has a
// thread of its own, and there is one at a time.
class Saver {
 public:
  struct Scene {
    Settings settings;
    Evidence evidence;
    Verdict verdict;
    std::shared_ptr<const History> history;
    std::shared_ptr<const Snapshot> snapshot;
  };

  Saver();
  Saver(const Saver&) = delete;
  Saver& operator=(const Saver&) = delete;
  ~Saver();

  void consider(Scene now);
  void describe(Batch& batch, const Metric& saves, const Metric& deletions) const;

 private:
  struct Shared;

  std::vector<Trigger> new_findings(const Verdict& verdict);

  std::set<std::string> critical_;
  std::optional<Scene> unsaved_;          // the latest, while a finding waits
  const std::shared_ptr<Shared> shared_;  // a thread stuck on a disk outlives the saver
};

}  // namespace fabricscope::diagnose
