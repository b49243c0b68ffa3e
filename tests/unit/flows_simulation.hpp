// The governor and one process in simulated time, for the unit tests and the benchmark.
#pragma once

#include <algorithm>
#include <random>

#include "collectors/flows/governor.hpp"

namespace fabricscope::flows {

// Posts `rate` a second in the first `duty` of each period, and makes up for no delay.
struct Application {
  double rate;
  double period = 1;
  double duty = 1;
};

// What things take, in the mean.
struct Machine {
  double hit_seconds = 1e-6;
  Duration switching = 100us;  // from the process, for one attach and detach
  Duration waking = 50us;      // for a thread of the daemon
};

// Stands where Poster stands.
class Simulation {
 public:
  explicit Simulation(uint64_t seed = 0, Machine machine = {})
      : policy{.wall_offset = 1'700'000'000s + seed * 123'456'789'012ns},
        machine_(machine),
        random_(seed) {}

  struct Outcome {
    double error;  // of the estimate, as a share of what was posted
    double overhead;
    double windows_per_second;
    bool is_estimate;
  };

  Outcome run(const Application& application, Duration length) {
    posted_ = lost_ = exact_ = 0;
    double windows = 0;
    for (const Instant end = now_ + length; now_ < end;) {
      advance(application, std::max(governor_.due(), now_) + waking());
      if (!is_on_) {
        is_on_ = true;
        ++windows;
        meter_.switching += machine_.switching;
        lost_ += seconds(machine_.switching);
        governor_.opened(now_, meter_, policy);
      } else if (!governor_.review(now_, meter_, policy)) {
        advance(application, now_ + waking());  // another thread takes the probes off
        is_on_ = false;
      }
    }
    const Tally tally = governor_.take_tally();
    return {(exact_ + tally.messages + tally.held_up) / posted_ - 1, lost_ / seconds(length),
            windows / seconds(length), tally.is_estimate};
  }

  Policy policy;

 private:
  Duration waking() { return Duration(random_() % (2 * machine_.waking.count())); }

  void advance(const Application& application, Instant until) {
    const double hit = is_on_ ? machine_.hit_seconds : 0;
    const double per_post = application.duty / application.rate + hit;
    const double end = seconds(until.time_since_epoch());
    double posts = 0;
    for (double at = seconds(now_.time_since_epoch()); at < end;) {
      if (at >= next_burst_) {
        backlog_ = application.rate * application.period;
        next_burst_ = at + application.period;
      }
      const double stop = std::min(end, next_burst_);
      const double more = std::min(backlog_, (stop - at) / per_post);
      backlog_ -= more;
      posts += more;
      at = stop;
    }
    now_ = until;
    posted_ += posts;
    if (!is_on_) return;
    lost_ += posts * hit;
    hits_ += posts;
    if (!governor_.is_sampling()) exact_ += posts;
    meter_.messages = static_cast<uint64_t>(hits_);
    meter_.hits[0] = Duration(static_cast<int64_t>(hits_ * hit * 1e9));
  }

  Machine machine_;
  std::mt19937_64 random_;
  Instant now_;
  Governor governor_{now_};
  Meter meter_;
  bool is_on_ = false;
  double next_burst_ = 0;
  double backlog_ = 0;
  double hits_ = 0;
  double exact_ = 0;
  double posted_ = 0;
  double lost_ = 0;
};

}  // namespace fabricscope::flows
