#include "collectors/lock_budget.hpp"

#include <algorithm>
#include <utility>

namespace fabricscope {

void LockBudget::spend(const Context& context, Batch& batch, size_t steps,
                       const std::function<void(size_t)>& take) {
  const Duration allowance = context.settings.get(*allowance_);
  const bool unbounded = std::exchange(first_pass_, false);
  const Instant start = context.clock.now();

  Duration elapsed{};
  size_t taken = 0;
  for (; taken < steps && (unbounded || debt_ + elapsed < allowance); ++taken) {
    take((next_step_ + taken) % steps);
    elapsed = context.clock.now() - start;
  }
  next_step_ = taken == steps ? 0 : (next_step_ + taken) % steps;
  spent_ += elapsed;
  debt_ = std::clamp(debt_ + elapsed - allowance, Duration::zero(), kMaxPassesOwed * allowance);

  if (taken == steps) return;
  ++exhausted_passes_;
  batch.report(
      failure(Cause::limit,
              "the drivers answer too slowly for {} ({:g} ms a pass), so ports are read in "
              "turn; raise it if other users of the RTNL lock can wait",
              allowance_->key, seconds(allowance) * 1e3));
}

}  // namespace fabricscope
