#include "sys/events.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include <csignal>
#include <vector>

namespace fabricscope::sys {

Result<Bell> Bell::open() {
  return Bell(TRY(Fd::adopt(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")));
}

void Bell::ring() const {
  eventfd_write(fd_.get(), 1);
}

void Bell::clear() const {
  eventfd_t rings = 0;
  eventfd_read(fd_.get(), &rings);
}

Result<Signals> Signals::watch(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return Signals(TRY(Fd::adopt(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd")));
}

std::optional<int> Signals::take() const {
  signalfd_siginfo signal{};
  if (read(fd_.get(), &signal, sizeof signal) != sizeof signal) return std::nullopt;
  return signal.ssi_signo;
}

void wait_for_any(std::initializer_list<int> descriptors, Duration timeout) {
  std::vector<pollfd> watched;
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
  poll(watched.data(), watched.size(), static_cast<int>(std::max<int64_t>(milliseconds, 0)));
}

}  // namespace fabricscope::sys
