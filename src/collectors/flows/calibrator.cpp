#include "collectors/flows/calibrator.hpp"

#include <algorithm>
#include <atomic>

namespace fabricscope::flows {
namespace {

constexpr int kRounds = 9;
constexpr int kHitsPerRound = 16;

#ifdef __x86_64__
[[gnu::naked]] void begins_with_push() {
  asm("push %rbx; pop %rbx; ret");
}
[[gnu::naked]] void begins_with_move() {
  asm("mov %rdi, %rax; ret");
}
#else
// Both are stepped here. One function for both would be probed twice, and charged twice for a trap.
[[gnu::noinline]] void begins_with_push() {
  asm("mov x1, x0" ::: "x1");
}
[[gnu::noinline]] void begins_with_move() {
  asm("mov x0, x1" ::: "x0");
}
#endif

uintptr_t address_of(void (*function)()) {
  return reinterpret_cast<uintptr_t>(function);
}

}  // namespace

Result<Calibrator> Calibrator::start(Program& program) {
  const Target self = TRY(Target::open(getpid()));
  const Mapping code = TRY(self.code_at(address_of(begins_with_move)));
  const auto file = TRY(self.file_of(code).within("/proc/self/map_files"));
  std::vector<Site> sites;
  for (const uintptr_t address : {address_of(begins_with_push), address_of(begins_with_move)}) {
    const uint64_t offset = code.offset_of(address);
    sites.push_back(site_at(offset, TRY(file->read(offset, 8)), ROLE_POST_SEND));
  }

  Calibrator calibrator(program, *TRY(program.add_gate(self.id())));
  TRY(program.attach(*file, sites, calibrator.links_, {self.id().pid}));
  calibrator.refresh(1);
  if (calibrator.charged() == 0s) {
    return failure(Cause::unsupported,
                   "the probes do not know this process by its number; run it in the host's PID "
                   "and time namespaces");
  }
  return calibrator;
}

void Calibrator::refresh(double part) {
  for (const auto& [kind, function] :
       {std::pair(TRAP_EMULATED, &begins_with_push), std::pair(TRAP_STEPPED, &begins_with_move)}) {
    const auto step = std::chrono::duration_cast<Duration>(part * undercharge(function));
    program_->set_trap_cost(kind, std::max<Duration>(program_->trap_cost(kind) + step, 0s));
  }
}

Duration Calibrator::charged() const {
  uint64_t total = 0;
  for (__u64& lane : meter_->spent_ns) total += std::atomic_ref(lane).load();
  return Duration(total);
}

// By how much a hit takes longer than the probe charges for it. The median, since some rounds are
// interrupted.
Duration Calibrator::undercharge(void (*function)()) const {
  std::array<Duration, kRounds> rounds{};
  for (Duration& round : rounds) {
    const Duration before = charged();
    const Instant start = std::chrono::steady_clock::now();
    for (int hit = 0; hit < kHitsPerRound; ++hit) function();
    round = std::chrono::steady_clock::now() - start - (charged() - before);
  }
  std::ranges::sort(rounds);
  return rounds[kRounds / 2] / kHitsPerRound;
}

}  // namespace fabricscope::flows
