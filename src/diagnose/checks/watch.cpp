#include "diagnose/checks/watch.hpp"

#include <algorithm>
#include <ctime>
#include <map>

#include "core/registry.hpp"
#include "diagnose/checks/judge.hpp"
#include "diagnose/checks/words.hpp"
#include "diagnose/sheet/load.hpp"
#include "diagnose/snapshot/saver.hpp"
#include "fabricscope/text.hpp"
#include "inventory/rest.hpp"
#include "sys/log.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr Metric kMetrics[] = {
    gauge("fabric_check_status", {"status"},
          "1 for the node's verdict: ok, unknown, warning or critical."),
    gauge("fabric_check_finding", {"check", "severity", "scope", "device", "port", "netdev", "gpu"},
          "1 for each finding. /api/v1/checks has its evidence, and what to do."),
    counter("fabric_snapshot_saves_total", {"result"},
            "Snapshots that a new critical finding called for: saved, deferred by the rate limit, "
            "dropped as a repeat that the quota has no room for, no_folder, or failed."),
    counter("fabric_snapshot_deletions_total", {},
            "Earlier snapshots that were deleted to stay within the quota."),
};

// It rests at least this many times as long as it worked, and so takes at most 1% of a core.
constexpr int kRestFactor = 100;
// By then a source that has not delivered is stuck, which is for the verdict to say.
constexpr uint64_t kMostPassesWaited = 4;
constexpr size_t kMostLinesAtOnce = 20;

struct Judged final : Record {
  explicit Judged(Verdict judged) : verdict(std::move(judged)) {}
  std::vector<Field> fields() const override { return {}; }

  Verdict verdict;
};

Duration cpu_time_of_thread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1s + time.tv_nsec * 1ns;
}

// A finding is the same while its labels are, although its figures move.
using Identity = std::array<std::string_view, 7>;
using Findings = std::map<Identity, const Finding*>;

Findings findings_of(const Verdict& verdict) {
  Findings findings;
  for (const Finding& it : verdict.findings) {
    findings.emplace(Identity{it.check, name_of(it.severity), name_of(it.scope), it.place.device,
                              it.place.port, it.place.netdev, it.gpu},
                     &it);
  }
  return findings;
}

std::string title_of(const Finding& finding) {
  const std::string place = name_of(finding.place);
  return fmt::format("{}{}{} ({})", finding.check, place.empty() ? "" : " on ", place,
                     name_of(finding.severity));
}

void log_changes(const Findings& before, const Findings& after) {
  size_t lines = 0;
  const auto log = [&](sys::Severity severity, const std::string& line) {
    if (++lines <= kMostLinesAtOnce) sys::log(severity, printable("checks: " + line));
  };
  for (const auto& [identity, finding] : after) {
    if (before.contains(identity)) continue;
    log(finding->severity >= Severity::warning ? sys::Severity::warning : sys::Severity::info,
        fmt::format("{}: {}", title_of(*finding), finding->evidence));
  }
  for (const auto& [identity, finding] : before) {
    if (!after.contains(identity)) log(sys::Severity::info, title_of(*finding) + " is over");
  }
  if (lines <= kMostLinesAtOnce) return;
  sys::log(sys::Severity::info,
           fmt::format("checks: {} more findings came or went", lines - kMostLinesAtOnce));
}

class Checks final : public Collector {
 public:
  explicit Checks(std::shared_ptr<const Registry> registry) : registry_(std::move(registry)) {}

  Result<void> collect(const Context& context, Batch& batch) override {
    const std::shared_ptr<const Snapshot> snapshot = registry_->snapshot();
    ++passes_;
    // The first pass may come before the first snapshot that lists the sources.
    const bool is_ready = passes_ > kMostPassesWaited || (passes_ > 1 && has_two_passes(*snapshot));
    const Instant now = context.clock.now();
    const bool is_outdated = now >= outdated_at_ || context.edition != edition_;
    const bool is_due = latest_ ? is_outdated && now >= rested_at_ : is_ready;
    if (is_due) judge_anew(context, snapshot);

    batch.add(find_metric(kMetrics, "fabric_check_status"),
              {name_of(latest_ ? latest_->verdict.status : Severity::unknown)}, 1);
    for (const auto& finding : findings_) {
      batch.add(find_metric(kMetrics, "fabric_check_finding"), finding.first, 1);
    }
    if (latest_) batch.add(latest_);
    saver_.describe(batch, find_metric(kMetrics, "fabric_snapshot_saves_total"),
                    find_metric(kMetrics, "fabric_snapshot_deletions_total"));
    return {};
  }

 private:
  void judge_anew(const Context& context, const std::shared_ptr<const Snapshot>& snapshot) {
    const Duration window = context.settings.get(kChecksWindow);
    const Instant start = context.clock.now();
    const Duration worked = cpu_time_of_thread();
    Evidence evidence = evidence_of(registry_->history(), *snapshot, window);
    auto judged = std::make_shared<const Judged>(
        judge_and_remember(evidence, sheet_.expectations_of(context.settings, evidence.node)));
    // However large the node is, the windows overlap, and nothing falls between two of them.
    const Duration longest = (window - context.settings.get(kInterval)) / 2;
    outdated_at_ = start + std::min(rest_between(context.settings, kChecksInterval), longest);
    rested_at_ = start + std::min(kRestFactor * (cpu_time_of_thread() - worked), longest);
    edition_ = context.edition;

    Findings findings = findings_of(judged->verdict);
    log_changes(findings_, findings);
    findings_ = std::move(findings);
    latest_ = std::move(judged);
    const std::shared_ptr<const History> history(registry_, &registry_->history());
    saver_.consider({context.settings, std::move(evidence), latest_->verdict, history, snapshot});
  }

  const std::shared_ptr<const Registry> registry_;
  std::shared_ptr<const Judged> latest_;
  Findings findings_;  // they point into latest_
  Instant outdated_at_;
  Instant rested_at_;
  uint64_t edition_ = 0;
  uint64_t passes_ = 0;
  KeptSheet sheet_;
  Saver saver_;
};

constexpr const Option* kWatchOptions[] = {&kChecksWindow, &kChecksInterval, &kSnapshotsEnabled,
                                           &kSnapshotsInterval, &kSnapshotsBytes};

}  // namespace

const CollectorType kChecksType{
    .name = kChecksSource,
    .summary = "The verdict of `fabricscope check` on the last `checks.window`. Only `run` has it.",
    .on_by_default = true,
    .metrics = kMetrics,
    .options = kWatchOptions,
};

Source checks_source(std::shared_ptr<const Registry> registry) {
  return {"node", "node",
          [registry = std::move(registry)] { return std::make_unique<Checks>(registry); }};
}

Result<const Verdict*> latest_verdict(const Snapshot& snapshot) {
  const auto source = std::ranges::find(snapshot.sources, kChecksSource, &SourceState::collector);
  if (source == snapshot.sources.end() || source->state == State::off) {
    return failure(Cause::unsupported, "checks are off; add `checks` to `collectors`");
  }
  if (source->reason) return Error{Cause::failed, source->about(source->reason->message)};
  const auto judged =
      source->batch ? source->batch->records<Judged>() : std::vector<const Judged*>();
  if (judged.empty()) return failure(Cause::missing, "no verdict yet: it takes two passes");
  return &judged.front()->verdict;
}

}  // namespace fabricscope::diagnose
