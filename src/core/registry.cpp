#include "core/registry.hpp"

namespace fabricscope {
namespace {

// A problem that comes and goes is logged again only after it has stayed away this long.
constexpr Duration kRemembered = 1h;
constexpr size_t kMostRemembered = 2 * Batch::kMaxProblems;

bool is_fault(Cause cause) {
  return cause != Cause::unsupported;
}

State state_after(const Result<void>& outcome) {
  if (outcome) return State::up;
  return is_fault(outcome.error().cause) ? State::failed : State::unsupported;
}

uint64_t faults_in(const Delivery& delivery) {
  uint64_t faults = state_after(delivery.outcome) == State::failed ? 1 : 0;
  for (const Cause cause : kCauses) {
    if (is_fault(cause)) faults += delivery.batch.problem_count(cause);
  }
  return faults;
}

}  // namespace

Registry::Registry(Clock clock, Announce announce)
    : clock_(std::move(clock)), announce_(std::move(announce)), history_(clock_) {
  publish();
}

void Registry::expect(const std::map<SourceKey, std::string>& sources, Duration lifetime) {
  for (const auto& entry : entries_) {
    if (!sources.contains(entry.first)) history_.end(entry.first);
  }
  std::erase_if(entries_, [&](const auto& entry) { return !sources.contains(entry.first); });
  for (const auto& [key, name] : sources) {
    const auto [at, is_new] = entries_.try_emplace(key);
    Entry& entry = at->second;
    entry.state.collector = key.collector;
    entry.state.source = name;
    if (key.id.empty()) entry.state.state = State::off;
    if (is_new || lifetime != lifetime_) entry.heard = clock_.now();
  }
  lifetime_ = lifetime;
}

void Registry::accept(const SourceKey& key, const Delivery& delivery) {
  Entry& entry = entries_.at(key);
  SourceState& source = entry.state;
  const bool was_down = source.state == State::failed || source.state == State::stuck;

  entry.heard = clock_.now();
  source.state = state_after(delivery.outcome);
  source.reason = delivery.outcome ? std::nullopt : std::optional(delivery.outcome.error());
  source.batch = std::make_shared<const Batch>(delivery.batch);
  history_.record(key, source.batch, delivery.started, delivery.took);
  source.read_at = delivery.started;
  source.took = delivery.took;
  source.passes += 1;
  source.errors += faults_in(delivery);
  source.dropped += delivery.dropped;
  if (delivery.outcome) source.last_success = clock_.wall();

  if (was_down && source.state == State::up) announce_(false, source.about("works again"));
  if (source.reason) announce_once(entry, *source.reason);
  for (const Error& problem : delivery.batch.problems()) announce_once(entry, problem);
  std::erase_if(entry.announced,
                [&](const auto& seen) { return entry.heard - seen.second > kRemembered; });
}

void Registry::publish() {
  auto next = std::make_shared<Snapshot>();
  next->node = node_;
  next->published = clock_.now();
  next->sources.reserve(entries_.size());
  // While the whole process was stopped or frozen, no source could have delivered.
  const Duration gap = next->published - std::exchange(published_at_, next->published);
  for (auto& [key, entry] : entries_) {
    if (gap > lifetime_ / 2) entry.heard = next->published;
    if (next->published - entry.heard >= lifetime_) expire(entry);
    if (entry.state.state == State::stuck) history_.end(key);
    next->sources.push_back(entry.state);
  }
  history_.forget_expired();
  std::shared_ptr<const Snapshot> swapped = std::move(next);
  const std::lock_guard lock(published_mutex_);
  published_.swap(swapped);  // the old one is freed after the lock is
}

std::shared_ptr<const Snapshot> Registry::snapshot() const {
  const std::lock_guard lock(published_mutex_);
  return published_;
}

void Registry::expire(Entry& entry) {
  SourceState& source = entry.state;
  if (source.state == State::off || source.state == State::stuck) return;
  source.state = State::stuck;
  source.reason =
      failure(Cause::timeout, "a read has not returned for {:g}s; the device may be hung",
              seconds(lifetime_));
  source.batch = nullptr;
  source.errors += 1;
  announce_(true, source.about(source.reason->message));
}

void Registry::announce_once(Entry& entry, const Error& problem) {
  if (const auto seen = entry.announced.find(problem.message); seen != entry.announced.end()) {
    seen->second = entry.heard;
  } else if (entry.announced.size() < kMostRemembered) {
    entry.announced.emplace(problem.message, entry.heard);
    announce_(is_fault(problem.cause), entry.state.about(problem.message));
  }
}

}  // namespace fabricscope
