#include "probe/waiter.hpp"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <span>

namespace fabricscope::probe {

Result<Waiter> Waiter::open() {
  Waiter waiter;
  waiter.epoll_ = TRY(sys::Fd::adopt(epoll_create1(EPOLL_CLOEXEC), "epoll"));
  waiter.timer_ =
      TRY(sys::Fd::adopt(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "timerfd"));
  waiter.add(waiter.timer_.get());
  return waiter;
}

void Waiter::add(int watched) const {
  epoll_event event{EPOLLIN, {.fd = watched}};
  epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, watched, &event);
}

void Waiter::add_edge(int watched) const {
  epoll_event event{EPOLLIN | EPOLLET, {.fd = watched}};
  epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, watched, &event);
}

void Waiter::set_timer(Duration first, Duration period) const {
  const itimerspec times{{period / 1s, (period % 1s).count()}, {first / 1s, (first % 1s).count()}};
  timerfd_settime(timer_.get(), 0, &times, nullptr);
}

bool Waiter::poll(const std::function<void(int)>& serve) const {
  std::array<epoll_event, 64> events{};
  const int ready = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  uint64_t rings = 0;
  for (const epoll_event& event : std::span(events).first(std::max(ready, 0))) {
    if (event.data.fd != timer_.get()) {
      serve(event.data.fd);
    } else if (read(timer_.get(), &rings, sizeof rings) < 0) {
      rings = 0;
    }
  }
  return rings > 0;
}

}  // namespace fabricscope::probe
