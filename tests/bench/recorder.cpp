// What the flight recorder costs for the busy node of its unit test, in simulated time.
#include <malloc.h>

#include <ctime>

#include "busy_node.hpp"
#include "diagnose/recording.hpp"

namespace fabricscope {
namespace {

double cpu_milliseconds(const std::function<void()>& work) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1s + time.tv_nsec * 1ns;
  };
  const Duration before = now();
  work();
  return seconds(now() - before) * 1e3;
}

double mebibytes(size_t bytes) {
  return static_cast<double>(bytes) / (1U << 20U);
}

void measure(Duration interval) {
  Instant now(1000h);
  const size_t heap_before = mallinfo2().uordblks;
  History history({[&] { return now; }});
  test::BusyNode node;
  // Long enough for the oldest passes to have gone.
  const auto rounds = 30min / interval;
  double recording = 0;
  for (auto round = rounds; round > 0; --round) {
    now += interval;
    node.pass(now, interval, [&](const SourceKey& key, const std::shared_ptr<Batch>& batch) {
      recording += cpu_milliseconds([&] {
        history.record(key, batch, now, 3ms);
        history.forget_expired();
      });
    });
  }
  const size_t heap = mallinfo2().uordblks - heap_before;

  const Snapshot snapshot{.published = now};
  const double evidence = cpu_milliseconds([&] { diagnose::evidence_of(history, snapshot, 60s); });
  const double whole =
      cpu_milliseconds([&] { to_json(diagnose::recording_of(history, snapshot, 10min)); });
  fmt::print("| {:g} s | {:.2f} | {:.2f} | {:.3f} | {:.1f} | {:.0f} |\n", seconds(interval),
             mebibytes(history.bytes()), mebibytes(heap), recording / static_cast<double>(rounds),
             evidence, whole);
}

}  // namespace
}  // namespace fabricscope

int main() {
  using namespace std::chrono_literals;
  fmt::print(
      "| interval | MiB by its own count | MiB of heap | ms to record a round | ms for evidence "
      "| ms for all history |\n|---|---|---|---|---|---|\n");
  for (const auto interval : {5s, 1s}) fabricscope::measure(interval);
}
