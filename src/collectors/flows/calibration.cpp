#include "collectors/flows/calibration.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

namespace fabricscope::flows {
namespace {

constexpr int kRounds = 15;
constexpr int kHitsPerRound = 64;

#ifdef __x86_64__
[[gnu::naked]] void begins_with_push() {
  asm("push %rbx; pop %rbx; ret");
}
[[gnu::naked]] void begins_with_move() {
  asm("mov %rdi, %rax; ret");
}
#else
[[gnu::noinline]] void begins_with_move() {
  asm("mov x0, x1" ::: "x0");
}
constexpr auto begins_with_push = begins_with_move;
#endif

// The median, since some rounds are interrupted.
Result<Duration> time_hits(void (*function)(), gate& meter) {
  const auto in_program = [&] {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return Duration(std::accumulate(meter.spent_ns, meter.spent_ns + THREAD_LANES, uint64_t{0}));
  };
  std::array<Duration, kRounds> rounds{};
  for (Duration& round : rounds) {
    const Duration before = in_program();
    const Instant start = std::chrono::steady_clock::now();
    for (int hit = 0; hit < kHitsPerRound; ++hit) function();
    round = std::chrono::steady_clock::now() - start - (in_program() - before);
  }
  if (in_program() == 0s) {
    return failure(Cause::unsupported,
                   "the probes do not know this process by its number; run it in the host's PID "
                   "and time namespaces");
  }
  std::ranges::sort(rounds);
  return std::max<Duration>(rounds[kRounds / 2] / kHitsPerRound, 0s);
}

Result<TrapCosts> measure(const Program& program, const Target& self, gate& meter) {
  const auto address_of = [](void (*function)()) { return reinterpret_cast<uintptr_t>(function); };
  const Mapping code = TRY(self.code_at(address_of(begins_with_move)));
  const auto file = TRY(self.file_of(code).within("/proc/self/map_files"));
  std::vector<Site> sites;
  for (const uintptr_t address : {address_of(begins_with_push), address_of(begins_with_move)}) {
    const uint64_t offset = code.offset_of(address);
    sites.push_back(site_at(offset, TRY(file->read(offset, 8)), ROLE_POST_SEND));
  }
  Links links;
  TRY(program.attach(*file, sites, self.id().pid, links));
  return TrapCosts{TRY(time_hits(begins_with_push, meter)),
                   TRY(time_hits(begins_with_move, meter))};
}

}  // namespace

Result<TrapCosts> calibrate(Program& program) {
  const Target self = TRY(Target::open(getpid()));
  Result<TrapCosts> costs = measure(program, self, *TRY(program.add_gate(self.id())));
  program.remove_gate(self.id());
  return costs;
}

}  // namespace fabricscope::flows
