#include "collectors/lock_budget.hpp"

#include <algorithm>
#include <utility>

namespace fabricscope {

size_t LockBudget::spend(const Context& context, Batch& batch, size_t steps,
                         const std::function<void(size_t)>& take) {
  const Duration allowance = context.settings.get(*allowance_);
  const bool unbounded = std::exchange(first_pass_, false);
  const Instant start = context.clock.now();

  Duration elapsed{};
  size_t taken = 0;
  for (; taken < steps && (unbounded || debt_ + elapsed < allowance); ++taken) {
    take(taken);
    elapsed = context.clock.now() - start;
  }
  spent_ += elapsed;
  if (unbounded) return taken;

  const Duration most_once = kMaxChargedOnce * allowance;
  const Duration charged = was_slow_ ? elapsed : std::min(elapsed, most_once);
  if (taken > 0) was_slow_ = elapsed > most_once;
  debt_ = std::clamp(debt_ + charged - allowance, Duration::zero(), kMaxPassesOwed * allowance);

  if (taken == steps) return taken;
  ++exhausted_passes_;
  batch.report(
      failure(Cause::limit,
              "the drivers answer too slowly for {} ({:g} ms a pass), so ports are read in "
              "turn; raise it if other users of the RTNL lock can wait",
              allowance_->key, seconds(allowance) * 1e3));
  return taken;
}

void LockBudget::spend_in_turn(const Context& context, Batch& batch, size_t steps,
                               const std::function<void(size_t)>& take) {
  const size_t taken =
      spend(context, batch, steps, [&](size_t step) { take((next_step_ + step) % steps); });
  next_step_ = taken == steps ? 0 : (next_step_ + taken) % steps;
}

}  // namespace fabricscope
