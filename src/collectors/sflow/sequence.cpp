#include "collectors/sflow/sequence.hpp"

namespace fabricscope::sflow {
namespace {

// A network holds a datagram back for less time, and behind fewer others, than these.
constexpr Duration kLongestDelay = 2s;
constexpr int32_t kDeepestDisorder = 1024;
// Both numbers wrap, so a restart from past half their range looks like a leap forward. No loss
// is as long as this, and no agent's clock gains as much between two datagrams.
constexpr int32_t kLongestGap = 1 << 24;
constexpr Duration kLongestLeap = 24h;

}  // namespace

Sequence::Arrival Sequence::follow(const Header& header, Instant now) {
  const Last current{header.sequence, header.uptime_ms, now};
  if (!last_) {
    last_ = current;
    return Arrival::in_order;
  }
  const auto step = static_cast<int32_t>(current.sequence - last_->sequence);
  const std::chrono::milliseconds aged(static_cast<int32_t>(current.uptime_ms - last_->uptime_ms));

  const bool clock_was_reset = aged < -kLongestDelay || aged > now - last_->at + kLongestLeap;
  // An agent may give the uptime of its switch, which goes on when only the agent restarts.
  const bool count_was_reset = step > kLongestGap || step < -kDeepestDisorder ||  //
                               (step < 0 && aged > 0s);
  if (clock_was_reset || count_was_reset) {
    last_ = current;
    return Arrival::restart;
  }
  if (step < 0) {
    if (missing_ > 0) --missing_;
    return Arrival::late;
  }
  last_ = current;
  if (step == 0) return Arrival::repeated;
  missing_ += step - 1;
  return Arrival::in_order;
}

}  // namespace fabricscope::sflow
