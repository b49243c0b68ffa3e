// A descriptor that becomes readable when its time is up.
#pragma once

#include <sys/timerfd.h>

#include "fabricscope/clock.hpp"
#include "sys/fd.hpp"

namespace fabricscope::sys {

class Timer {
 public:
  static Result<Timer> open() {
    Timer timer;
    timer.fd_ =
        TRY(Fd::adopt(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "timerfd"));
    return timer;
  }

  // Forgets what was set before, even if that has rung. A `first` of zero only stops it.
  void set(Duration first, Duration period = {}) const {
    const itimerspec times{{period / 1s, (period % 1s).count()},
                           {first / 1s, (first % 1s).count()}};
    timerfd_settime(fd_.get(), 0, &times, nullptr);
  }

  // Whether it has rung since this was last asked.
  bool take() const {
    uint64_t rings = 0;
    return read(fd_.get(), &rings, sizeof rings) > 0;
  }

  int descriptor() const { return fd_.get(); }

 private:
  Fd fd_;
};

}  // namespace fabricscope::sys
