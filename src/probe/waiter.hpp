// Many descriptors and a timer, as the one descriptor that a collector may name.
#pragma once

#include <functional>

#include "fabricscope/clock.hpp"
#include "sys/fd.hpp"
#include "sys/timer.hpp"

namespace fabricscope::probe {

class Waiter {
 public:
  static Result<Waiter> open();

  int descriptor() const { return epoll_.get(); }

  // Until it is closed.
  void add(int watched) const;
  // The same, but it wakes once for each arrival, so that nobody has to read it.
  void add_edge(int watched) const;
  // A period of zero rings once, and a first of zero never.
  void set_timer(Duration first, Duration period = {}) const;

  // Calls `serve` for each descriptor that is readable now, and says whether the timer has rung.
  bool poll(const std::function<void(int)>& serve) const;

 private:
  sys::Fd epoll_;
  sys::Timer timer_;
};

}  // namespace fabricscope::probe
