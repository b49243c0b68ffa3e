#include "diagnose/snapshot/saver.hpp"

#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/history.hpp"
#include "diagnose/checks/words.hpp"
#include "diagnose/snapshot/keep.hpp"
#include "inventory/state_dir.hpp"
#include "sys/log.hpp"

namespace fabricscope::diagnose {
namespace {

// A save that takes longer is stuck on its disk.
constexpr Duration kLongestWait = 2s;

enum Outcome { saved, deferred, dropped, no_folder, failed, kOutcomes };
constexpr std::string_view kOutcomeNames[kOutcomes] = {"saved", "deferred", "dropped", "no_folder",
                                                       "failed"};

std::string title_of(const Trigger& trigger) {
  return trigger.check + (trigger.place == Place() ? "" : " on " + name_of(trigger.place));
}

void say(sys::Severity severity, const std::string& line) {
  sys::log(severity, "snapshots: " + line);
}

Result<Kept> try_to_keep(const Saver::Scene& scene, const std::vector<Trigger>& triggers,
                         Heed heed) try {
  return keep_snapshot(scene, triggers, heed);
} catch (const std::exception& error) {
  return failure(Cause::failed, "{}", error.what());
}

}  // namespace

struct Saver::Shared {
  // Returns whether any was not waiting already.
  bool enqueue(const std::vector<Trigger>& triggers) {
    const size_t before = waiting.size();
    for (const Trigger& trigger : triggers) {
      if (waiting.size() < SnapshotHead::kMostTriggers &&
          std::ranges::count(waiting, trigger.subject(), &Trigger::subject) == 0) {
        waiting.push_back(trigger);
      }
    }
    return waiting.size() > before;
  }

  void defer(const Trigger& trigger, Duration wait) {
    outcomes[deferred] += 1;
    say(sys::Severity::info, fmt::format("{} waits {} for {}", title_of(trigger),
                                         duration_text(wait), kSnapshotsInterval.key));
  }

  void finish(const Scene& scene, const std::vector<Trigger>& triggers, const Result<Kept>& kept) {
    const std::string title = title_of(triggers.front());
    last_try = scene.history->clock().now();
    if (!kept && kept.error().code == ENOENT) {
      if (outcomes[no_folder]++ > 0) return;
      say(sys::Severity::warning,
          fmt::format("none is saved, for want of a {}: {}", kStateDir.key, kept.error().message));
    } else if (!kept) {
      outcomes[failed] += 1;
      has_failed = true;
      say(sys::Severity::error, fmt::format("{} is not saved: {}", title, kept.error().message));
    } else if (kept->wait > 0s) {
      *last_try += kept->wait - scene.settings.get(kSnapshotsInterval);
      enqueue(triggers);
      defer(triggers.front(), kept->wait);
    } else if (kept->path.empty()) {
      outcomes[dropped] += 1;
      say(sys::Severity::warning,
          fmt::format("{} is not kept: an earlier one shows it, and {} is used up", title,
                      kSnapshotsBytes.key));
    } else {
      outcomes[saved] += 1;
      say(sys::Severity::info, fmt::format("saved {} for {}", kept->path, title));
    }
    if (kept) deletions += kept->deleted;
  }

  std::mutex mutex;
  std::condition_variable is_done;
  std::vector<Trigger> waiting;
  std::optional<Instant> last_try;
  bool is_busy = false;
  bool has_failed = false;
  std::array<uint64_t, kOutcomes> outcomes{};
  uint64_t deletions = 0;
};

Saver::Saver() : shared_(std::make_shared<Shared>()) {}

// A node with a fault is soon rebooted, and the recorder's memory goes with it. So what waits for
// the interval is saved now, unless the shelf has it from within the interval, as in a restart
// loop.
// NOLINTNEXTLINE(bugprone-exception-escape): each Result is tested before it is read
Saver::~Saver() {
  Shared& it = *shared_;
  std::unique_lock lock(it.mutex);
  const bool is_idle = it.is_done.wait_for(lock, kLongestWait, [&] { return !it.is_busy; });
  if (!is_idle || it.waiting.empty() || !unsaved_) return;
  const Result<Kept> kept = try_to_keep(*unsaved_, it.waiting, Heed::same_findings);
  if (!kept || kept->wait == 0s) it.finish(*unsaved_, it.waiting, kept);
}

std::vector<Trigger> Saver::new_findings(const Verdict& verdict) {
  const std::set<std::string> before = std::exchange(critical_, {});
  std::vector<Trigger> triggers;
  for (const Finding& finding : verdict.findings) {
    if (finding.severity != Severity::critical) continue;
    Trigger trigger{finding.check, finding.place, finding.evidence};
    critical_.insert(trigger.subject());
    if (!before.contains(trigger.subject())) triggers.push_back(std::move(trigger));
  }
  return triggers;
}

void Saver::consider(Scene now) {
  Shared& it = *shared_;
  const std::lock_guard lock(it.mutex);
  unsaved_.reset();
  // After a failure, whatever is still critical is tried again.
  if (std::exchange(it.has_failed, false)) critical_.clear();
  if (!now.settings.get(kSnapshotsEnabled) || now.settings.get(kStateDir).empty()) {
    critical_.clear();
    it.waiting.clear();
    return;
  }
  const bool has_more = it.enqueue(new_findings(now.verdict));
  if (it.waiting.empty()) return;
  const Duration wait =
      it.last_try ? *it.last_try + now.settings.get(kSnapshotsInterval) - now.history->clock().now()
                  : 0s;
  if (it.is_busy || wait > 0s) {
    if (has_more && !it.is_busy) it.defer(it.waiting.back(), wait);
    unsaved_ = std::move(now);
    return;
  }

  std::thread([shared = shared_, scene = std::move(now), triggers = it.waiting,
               heed = it.last_try ? Heed::none : Heed::all]() mutable {
    pthread_setname_np(pthread_self(), "snapshot");
    const Result<Kept> kept = try_to_keep(scene, triggers, heed);
    // The allocator would hold on to what this took, for a scrape that needs far less.
    scene.evidence = {};
    malloc_trim(0);
    const std::lock_guard relock(shared->mutex);
    shared->finish(scene, triggers, kept);
    shared->is_busy = false;
    shared->is_done.notify_all();
  }).detach();
  it.waiting.clear();
  it.is_busy = true;
}

void Saver::describe(Batch& batch, const Metric& saves, const Metric& deletions) const {
  const std::lock_guard lock(shared_->mutex);
  for (size_t outcome = 0; outcome < kOutcomes; ++outcome) {
    batch.add(saves, {kOutcomeNames[outcome]}, shared_->outcomes.at(outcome));
  }
  batch.add(deletions, {}, shared_->deletions);
}

}  // namespace fabricscope::diagnose
