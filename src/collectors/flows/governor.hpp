// Decides when one process is probed, so that it loses no more than the budget, and works out what
// it posted meanwhile. It reads no clock and touches no probe.
//
// The process earns credit as time passes, and pays for each hit and each attach and detach. While
// credit lasts the probes stay on. When it runs out, they go on only for windows that the income
// pays for.
#pragma once

#include <array>
#include <cstdint>

#include "collectors/flows/schedule.hpp"
#include "collectors/flows/shared.hpp"
#include "fabricscope/clock.hpp"

namespace fabricscope::flows {

// Running totals for one process.
struct Meter {
  uint64_t messages = 0;                      // counted while its gate was open
  std::array<Duration, THREAD_LANES> hits{};  // time that its threads spent in probes
  Duration switching{};                       // the cost of attaching and detaching
  Duration unmetered{};  // time in which it could trap with no program there to measure that
};

struct Policy {
  double budget = 0.01;    // of the process's time; 1 is no limit
  Duration wall_offset{};  // the wall clock less the steady one
  int lowest_level = 0;    // above 0 where many processes switch, and each disturbs the others
};

// What happened since it was last asked.
struct Tally {
  bool is_estimate = false;
  bool has_gap = false;  // a posting function lacked its probe, so nobody knows what was missed
  double messages = 0;   // while it was sampled, if it kept its pace in the windows
  double held_up = 0;    // and this many more, if every hit delayed it in full
  Duration elapsed{};
  Duration probed{};
  Duration cost{};

  double coverage() const {
    if (has_gap) return 0;
    return is_estimate ? share_of(probed) : 1;
  }
  double overhead() const { return share_of(cost); }
  double share_of(Duration part) const {
    return elapsed > 0s ? seconds(part) / seconds(elapsed) : 0;
  }
};

class Governor {
 public:
  explicit Governor(Instant now) : due_(now), settled_at_(now), told_until_(now) {}

  // While the probes are off, put them on at due() and call opened(). While they are on, call
  // review() at due(), and take them off if it says false. Unless is_sampling(), early is fine.
  Instant due() const { return due_; }
  void opened(Instant now, const Meter& meter, const Policy& policy);
  bool review(Instant now, const Meter& meter, const Policy& policy);

  // Whether the latest try left a posting function without its probe.
  void set_lacking(bool is_lacking);

  bool is_sampling() const { return sampling_; }
  // A time in which a busy flow is sure to be seen.
  Duration resolution() const;
  Tally take_tally();

 private:
  // The part of the time since the last settlement in which the probes were on.
  struct Stretch {
    double messages;
    double seconds;
    double load;      // time in probes, as a share of it
    double slowdown;  // how much faster the process would have been without

    double demand() const { return load * slowdown; }  // as a share of the process's own time
  };

  Stretch measure(Instant now, const Meter& meter) const;
  bool prolong(const Stretch& stretch, Instant now);
  void settle(Instant now, const Meter& meter, const Policy& policy);
  void account(const Stretch& stretch, Instant until);
  void remember(const Stretch& stretch, Duration span);
  void plan_window(Instant now, bool is_in_burst, const Policy& policy);

  bool sampling_ = false;
  double credit_ = 0;       // seconds
  double load_ = 0;         // recent Stretch::load
  double demand_ = 0;       // recent Stretch::demand()
  double switch_cost_ = 0;  // seconds a window, recently
  double put_off_ = 0;      // seconds by which the last window delayed the process
  Opening opening_{};
  double window_ = 0;  // seconds of the process's own time
  Instant due_;
  Instant slot_end_;  // opening_ has it on the wall clock

  Instant opened_at_;
  Meter when_opened_;
  Instant settled_at_;
  Meter when_settled_;
  Instant told_until_;  // the end of the time that the tallies stand for
  Tally tally_;
  bool is_new_ = true;
  bool is_lacking_ = false;
};

}  // namespace fabricscope::flows
