#include "diagnose/snapshot/saver.hpp"

#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include "core/history.hpp"
#include "diagnose/checks/words.hpp"
#include "diagnose/snapshot/keep.hpp"
#include "diagnose/state_dir.hpp"
#include "sys/log.hpp"

namespace fabricscope::diagnose {
namespace {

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
                         bool is_first) try {
  return keep_snapshot(scene, triggers, is_first);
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
  std::vector<Trigger> waiting;
  std::optional<Instant> last_try;
  bool is_busy = false;
  bool has_failed = false;
  std::array<uint64_t, kOutcomes> outcomes{};
  uint64_t deletions = 0;
};

Saver::Saver() : shared_(std::make_shared<Shared>()) {}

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
  // After a failure, whatever is still critical is tried again.
  if (std::exchange(it.has_failed, false)) critical_.clear();
  if (!now.settings.get(kSnapshotsEnabled) || now.settings.get(kStateDir).empty()) {
    critical_.clear();
    it.waiting.clear();
    return;
  }
  const bool has_more = it.enqueue(new_findings(now.verdict));
  if (it.waiting.empty() || it.is_busy) return;
  if (it.last_try) {
    const Duration since = now.history->clock().now() - *it.last_try;
    if (const Duration wait = now.settings.get(kSnapshotsInterval) - since; wait > 0s) {
      if (has_more) it.defer(it.waiting.back(), wait);
      return;
    }
  }

  std::thread([shared = shared_, scene = std::move(now), triggers = it.waiting,
               is_first = !it.last_try]() mutable {
    pthread_setname_np(pthread_self(), "snapshot");
    const Result<Kept> kept = try_to_keep(scene, triggers, is_first);
    // The allocator would hold on to what this took, for a scrape that needs far less.
    scene.evidence = {};
    malloc_trim(0);
    const std::lock_guard relock(shared->mutex);
    shared->finish(scene, triggers, kept);
    shared->is_busy = false;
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
