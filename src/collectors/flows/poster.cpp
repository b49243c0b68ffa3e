#include "collectors/flows/poster.hpp"

#include <algorithm>
#include <ctime>

namespace fabricscope::flows {
namespace {

constexpr Duration kAfterFailure = 5s;
constexpr Duration kAfterCrowding = 10ms;
// The daemon works for longer on a switch than the process loses to its interrupts, its faults and
// a cold first hit: about 200 microseconds against 75, in a virtual machine, where those are dear.
constexpr int kWorkPerLoss = 2;

Instant now() {
  return std::chrono::steady_clock::now();
}

class Stopwatch {
 public:
  Duration worked() const { return thread_time() - worked_before_; }
  Duration waited() const { return std::max<Duration>(now() - start_ - worked(), 0s); }

 private:
  static Duration thread_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1s * time.tv_sec + 1ns * time.tv_nsec;
  }

  Instant start_ = now();
  Duration worked_before_ = thread_time();
};

}  // namespace

Poster::Poster(const Program& program, Closers& closers, Target target, gate& gate)
    : program_(program),
      closers_(closers),
      target_(std::move(target)),
      gate_(gate),
      governor_(now()) {}

void Poster::add(const Sites& found) {
  auto provider = std::ranges::find(providers_, found.file->identity.inode, [](const auto& known) {
    return known.found.file->identity.inode;
  });
  size_t total = 0;
  for (const Provider& known : providers_) total += known.found.sites.size();
  if (total >= kMaxSites) {
    error_ = failure(Cause::limit, "a process has more than {} posting functions", kMaxSites);
    has_too_many_sites_ = true;
    return;
  }
  if (provider == providers_.end())
    provider = providers_.insert(provider, Provider{Sites{found.file}});
  std::vector<Site>& sites = provider->found.sites;
  for (const Site& site : found.sites) {
    if (std::ranges::count(sites, site.offset, &Site::offset) == 0) sites.push_back(site);
  }
}

Instant Poster::step(const Policy& policy) {
  if (is_on_ && (!governor_.is_sampling() || now() >= governor_.due())) review(policy);
  if (now() < retry_at_) return is_on_ ? governor_.due() : retry_at_;
  if (!is_on_ && now() < governor_.due()) return governor_.due();
  if (!is_on_ && governor_.is_sampling() && !closers_.has_room()) return now() + kAfterCrowding;

  std::atomic_ref(gate_.period_ns).store(governor_.resolution().count());
  if (!governor_.is_sampling()) open_gate();  // for the very first hit
  const auto attached = attach_missing();
  const bool has_ended = !attached && attached.error().cause == Cause::missing;
  governor_.set_lacking(has_too_many_sites_ || (!attached && !has_ended));
  if (!attached) {
    error_ = attached.error();
    retry_at_ = now() + kAfterFailure;
    if (links_.empty()) switch_off();
  }
  if (!is_on_ && !links_.empty()) {
    is_on_ = true;
    on_since_ = now();
    open_gate();
    governor_.opened(on_since_, meter(), policy);
  }
  return is_on_ ? governor_.due() : retry_at_;
}

void Poster::review_if_due(const Policy& policy) {
  if (now() >= next_review()) review(policy);
}

void Poster::review(const Policy& policy) {
  const Meter reading = meter();
  if (governor_.review(now(), reading, policy)) {
    open_gate();
  } else {
    switch_off();
  }
}

void Poster::open_gate() {
  std::atomic_ref(gate_.state).store(governor_.is_sampling() ? GATE_SAMPLING : GATE_EXACT);
}

Result<void> Poster::attach_missing() {
  Result<void> outcome;
  for (Provider& provider : providers_) {
    const auto missing = std::span(provider.found.sites).subspan(provider.attached);
    if (missing.empty()) continue;
    // The kernel takes a number, which may be another process's by now.
    if (!target_.is_alive()) return ended();
    const size_t links_before = links_.size();
    const Stopwatch watch;
    const auto attached =
        program_.attach(*provider.found.file, missing, links_, {target_.id().pid, gate_.round});
    bill_->switching_ns += watch.worked().count();
    attach_wait_ = watch.waited();
    // Only perf fails part of the way, and it has a link for each site. None may be probed twice.
    provider.attached += attached ? missing.size() : links_.size() - links_before;
    if (!attached) outcome = target_.excuse(attached);
  }
  return outcome;
}

// The kernel removes the program first and the breakpoint afterwards. With perf, that can be at the
// very end of a long close. With a link it is at the start, but for a lock that takes an RCU grace
// period unless it was held within the last one: as it did, or did not, when attaching.
void Poster::switch_off() {
  std::atomic_ref(gate_.state).store(GATE_CLOSED);
  ++std::atomic_ref(gate_.round);
  const bool lingers = program_.mechanism() == Mechanism::perf;
  if (is_on_ && !lingers && now() - on_since_ > attach_wait_ / 2)
    bill_->unmetered_ns += attach_wait_.count();
  for (sys::Fd& link : links_) {
    const bool is_last = &link == &links_.back();
    closers_.run(
        [link = std::make_shared<sys::Fd>(std::move(link)), bill = bill_, lingers, is_last] {
          const Stopwatch watch;
          *link = {};
          bill->switching_ns += watch.worked().count();
          if (lingers && is_last) bill->unmetered_ns += watch.waited().count();
        });
  }
  links_.clear();
  for (Provider& provider : providers_) provider.attached = 0;
  is_on_ = false;
}

Meter Poster::meter() const {
  Meter reading{.messages = std::atomic_ref(gate_.messages).load(),
                .switching = Duration(bill_->switching_ns) / kWorkPerLoss,
                .unmetered = Duration(bill_->unmetered_ns)};
  for (size_t lane = 0; lane < THREAD_LANES; ++lane) {
    reading.hits[lane] = Duration(std::atomic_ref(gate_.spent_ns[lane]).load());
  }
  return reading;
}

}  // namespace fabricscope::flows
