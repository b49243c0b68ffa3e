// Bounds the time that a collector keeps the RTNL lock. Every ethtool and DCB call holds it while
// it waits for firmware, and meanwhile no Pod on the node can get its network.
#pragma once

#include <cstdint>
#include <functional>

#include "fabricscope/collector.hpp"

namespace fabricscope {

// Each pass is granted an allowance. A call cannot be cut short, so what a pass spends beyond that
// is taken from the next ones: the slower the driver, the longer it is left alone.
class LockBudget {
 public:
  // One slow pass may only have waited for another holder of the lock. It is charged this many
  // allowances at most, so that the values that it did not reach are read again while still fresh.
  static constexpr int kMaxChargedOnce = 2;
  // A debt is forgiven beyond this many allowances, so that a driver that recovers is noticed.
  static constexpr int kMaxPassesOwed = 60;

  explicit LockBudget(const Setting<Duration>& allowance) : allowance_(&allowance) {}

  // Once a pass. Takes steps 0 to `steps` - 1, each a port or one request to a port, until the
  // allowance is spent, and returns how many it took. The first pass takes them all, since it may
  // be the only one, and owes nothing for it. Running out is reported to `batch`.
  size_t spend(const Context& context, Batch& batch, size_t steps,
               const std::function<void(size_t)>& take);
  // For steps that are the same on every pass: it starts with the one that the last did not reach.
  void spend_in_turn(const Context& context, Batch& batch, size_t steps,
                     const std::function<void(size_t)>& take);

  uint64_t exhausted_passes() const { return exhausted_passes_; }
  Duration spent() const { return spent_; }

 private:
  const Setting<Duration>* allowance_;
  Duration debt_{};
  Duration spent_{};
  uint64_t exhausted_passes_ = 0;
  size_t next_step_ = 0;
  bool first_pass_ = true;
  bool was_slow_ = false;  // the last pass that took a step
};

// Whether a value that should be read once a `period` may still be served in place of a new one.
// An older counter would pass for one that has stopped, and an older state for the present.
constexpr bool is_fresh(Instant read_at, Instant now, Duration period) {
  return now - read_at <= 3 * period;
}

}  // namespace fabricscope
