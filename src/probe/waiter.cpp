#include "probe/waiter.hpp"

#include <sys/epoll.h>

#include <span>

namespace fabricscope::probe {

Result<Waiter> Waiter::open() {
  Waiter waiter;
  waiter.epoll_ = TRY(sys::Fd::adopt(epoll_create1(EPOLL_CLOEXEC), "epoll"));
  waiter.timer_ = TRY(sys::Timer::open());
  waiter.add(waiter.timer_.descriptor());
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
  timer_.set(first, period);
}

bool Waiter::poll(const std::function<void(int)>& serve) const {
  std::array<epoll_event, 64> events{};
  const int ready = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  bool has_rung = false;
  for (const epoll_event& event : std::span(events).first(std::max(ready, 0))) {
    if (event.data.fd != timer_.descriptor()) {
      serve(event.data.fd);
    } else {
      has_rung = timer_.take();
    }
  }
  return has_rung;
}

}  // namespace fabricscope::probe
