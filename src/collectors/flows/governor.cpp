#include "collectors/flows/governor.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace fabricscope::flows {
namespace {

// The rest of the budget is for what no meter shows, such as the caches that a trap leaves cold.
constexpr double kSpendable = 0.8;

// In seconds of income. Savings let a burst pass exactly, and add to a minute's cost.
constexpr double kFirstCredit = 1;
constexpr double kMostCredit = 4;
// A sampled process brings its credit back to the first, from either side, over about this long.
constexpr double kRepaymentSeconds = 3;

constexpr double kMemorySeconds = 3;  // of the load's average
constexpr double kBurstRatio = 4;     // a window that is this much busier than the average
constexpr double kShortestWindowSeconds = 200e-6;
constexpr Duration kShortestWatch = 5ms;
// Where hits fill nearly all of a window, a small error in their cost would make a huge one here.
constexpr double kMostSlowdown = 10;

Duration duration_of(double in_seconds) {
  return Duration(std::llround(in_seconds * 1e9));
}

double income(const Policy& policy) {
  return kSpendable * policy.budget;
}

double slowdown_at(double load) {
  return 1 / std::max(1 - load, 1 / kMostSlowdown);
}

Duration in_hits(const Meter& meter) {
  return std::accumulate(meter.hits.begin(), meter.hits.end(), Duration());
}

}  // namespace

void Governor::opened(Instant now, const Meter& meter, const Policy& policy) {
  if (std::exchange(is_new_, false)) {
    credit_ = kFirstCredit * income(policy);
    told_until_ = now;
  }
  opened_at_ = now;
  when_opened_ = meter;
  due_ = now + (sampling_ ? duration_of(window_) : kShortestWatch);
}

bool Governor::review(Instant now, const Meter& meter, const Policy& policy) {
  const Stretch stretch = measure(now, meter);
  if (sampling_ && prolong(stretch, now)) return true;
  settle(now, meter, policy);
  const bool is_in_burst = sampling_ && stretch.demand() > kBurstRatio * demand_;
  remember(stretch, (sampling_ ? slot_end_ : now) - told_until_);

  const bool can_afford_all =
      policy.budget >= 1 ||
      (sampling_ ? demand_ < 0.9 * income(policy) && credit_ > kFirstCredit * income(policy)
                 : credit_ >= 0);
  account(stretch, sampling_ && !can_afford_all ? slot_end_ : now);
  if (can_afford_all) {
    sampling_ = false;
    opened(now, meter, policy);
    // A thread cannot spend time faster than it passes.
    due_ = std::max(due_, now + duration_of(std::min(credit_, 1.0)));
    return true;
  }
  if (!std::exchange(sampling_, true)) {
    load_ = std::max(load_, stretch.load);
    demand_ = std::max(demand_, stretch.demand());
  }
  plan_window(now, is_in_burst, policy);
  return false;
}

Governor::Stretch Governor::measure(Instant now, const Meter& meter) const {
  Stretch stretch{.messages = static_cast<double>(meter.messages - when_opened_.messages),
                  .seconds = std::max(seconds(now - opened_at_), 1e-6)};
  // Each thread is slowed by its own hits, and counts by its share of them.
  double unhindered = 0;
  for (size_t lane = 0; lane < THREAD_LANES; ++lane) {
    const double load = seconds(meter.hits[lane] - when_opened_.hits[lane]) / stretch.seconds;
    stretch.load += load;
    unhindered += load * slowdown_at(load);
  }
  stretch.slowdown = stretch.load > 0 ? unhindered / stretch.load : 1;
  return stretch;
}

// A window is measured in the process's own time, which stands still during a hit. By the wall
// clock, a burst would push its own end out of the window.
bool Governor::prolong(const Stretch& stretch, Instant now) {
  const double missing = window_ - stretch.seconds / stretch.slowdown;
  if (missing < window_ / 10 || stretch.seconds > kMostSlowdown * window_) return false;
  due_ = now + duration_of(missing * slowdown_at(load_));
  return true;
}

void Governor::settle(Instant now, const Meter& meter, const Policy& policy) {
  const double switching = seconds(meter.switching - when_settled_.switching) +
                           seconds(meter.unmetered - when_settled_.unmetered) * load_;
  const double cost = seconds(in_hits(meter) - in_hits(when_settled_)) + switching;
  if (switching > 0) switch_cost_ += (switch_cost_ > 0 ? 0.05 : 1) * (switching - switch_cost_);
  // A function's first attach comes out of the reserve: sampling could only add more like it.
  const double due = sampling_ ? cost : cost - switching;
  credit_ = std::min(credit_ + seconds(now - settled_at_) * income(policy) - due,
                     kMostCredit * income(policy));
  if (policy.budget >= 1) credit_ = kMostCredit;  // a debt from now would outlast a reload

  tally_.elapsed += now - settled_at_;
  tally_.probed += now - opened_at_;
  tally_.cost += duration_of(cost);
  settled_at_ = now;
  when_settled_ = meter;
}

void Governor::remember(const Stretch& stretch, Duration span) {
  const double weight = -std::expm1(-std::max(seconds(span), 0.0) / kMemorySeconds);
  load_ += weight * (stretch.load - load_);
  demand_ += weight * (stretch.demand() - demand_);
}

// A window stands for all the time since the last one's slot. When and how long it would be was
// settled before it opened, so the estimate leans neither way.
void Governor::account(const Stretch& stretch, Instant until) {
  until = std::max(until, told_until_);
  if (sampling_) {
    const double rate = stretch.messages / stretch.seconds;
    const double span = seconds(until - told_until_);
    // What the last window's hits put off was counted then, and is being posted in this span.
    const double own_span = std::max(span - put_off_, 0.0);
    tally_.is_estimate = true;
    tally_.messages += rate * span;
    tally_.held_up += rate * (stretch.slowdown * own_span - span);
    put_off_ = stretch.seconds - stretch.seconds / stretch.slowdown;
  }
  told_until_ = until;
}

// Many short windows see bursts better than a few long ones. So savings buy a lower level, and
// longer windows only where there is none. Most of what is uncertain about a burst is its length,
// so one that has been found is followed as closely as can be.
void Governor::plan_window(Instant now, bool is_in_burst, const Policy& policy) {
  const double savings = credit_ - kFirstCredit * income(policy);
  const double allowance =
      std::max(income(policy) + savings / kRepaymentSeconds, income(policy) / 8);
  const auto affordable = [&](int level) {
    return (allowance * seconds(slot_length(level)) - switch_cost_) / std::max(demand_, 1e-9);
  };
  const double shortest = kShortestWindowSeconds / slowdown_at(load_);
  int level = policy.lowest_level;
  window_ = std::clamp(affordable(level), shortest, seconds(slot_length(level)) / 2);
  if (!is_in_burst || credit_ < 0) {
    while (level < kTopLevel && affordable(level) < shortest) ++level;
  }

  // A start that has just passed is made up for. Leaving it out would miss more of the busy
  // moments, in which windows last longer, than of the idle ones.
  const Duration wall = now.time_since_epoch() + policy.wall_offset;
  const bool is_in_step = abs(opening_.slot_end - wall) < slot_length(opening_.level);
  opening_ = is_in_step ? opening_behind(opening_, level) : first_opening_after(wall, level);
  due_ = Instant(opening_.start - policy.wall_offset);
  slot_end_ = Instant(opening_.slot_end - policy.wall_offset);
}

Duration Governor::resolution() const {
  return std::max<Duration>(100ms, sampling_ ? 2 * slot_length(opening_.level) : 0s);
}

void Governor::set_lacking(bool is_lacking) {
  is_lacking_ = is_lacking;
  tally_.has_gap |= is_lacking;
}

Tally Governor::take_tally() {
  tally_.has_gap |= is_new_;
  return std::exchange(tally_, {.is_estimate = sampling_, .has_gap = is_lacking_});
}

}  // namespace fabricscope::flows
