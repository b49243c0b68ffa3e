#include "collectors/flows/punctual.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace fabricscope::flows {
namespace {

// The kernel's sched_attr, whose header clashes with the C library's.
struct Scheduling {
  uint32_t size;
  uint32_t policy;
  uint64_t flags;
  int32_t nice;
  uint32_t priority;
  uint64_t slice_ns;
  uint64_t deadline_ns;
  uint64_t period_ns;
};

}  // namespace

void become_punctual(const char* name) {
  pthread_setname_np(pthread_self(), name);
  prctl(PR_SET_TIMERSLACK, 1000UL);  // the usual 50 microseconds are a quarter of a window

  // From Linux 6.12, a thread with a shorter slice preempts one with a longer.
  Scheduling now{};
  if (syscall(SYS_sched_getattr, 0, &now, sizeof now, 0) < 0 || now.policy != SCHED_OTHER) return;
  now.slice_ns = 100'000;
  syscall(SYS_sched_setattr, 0, &now, 0);
}

}  // namespace fabricscope::flows
