#include "collectors/link/bit_errors.hpp"

namespace fabricscope::link {

// The kernel calls both Reed-Solomon codes "rs". Lanes of 50 Gb/s and more use RS(544,514) or its
// low-latency half; slower ones run at the rate of 64b/66b whatever their FEC.
double line_rate(double bits_per_second, std::optional<double> lanes, std::string_view fec) {
  constexpr double kMostSlowLanes = 4;  // no RDMA adapter runs 200 Gb/s on eight
  const bool fast_lanes = fec == "llrs" || bits_per_second / lanes.value_or(kMostSlowLanes) >= 50e9;
  return bits_per_second * (fast_lanes ? 544.0 / 512 : 66.0 / 64);
}

void BitErrors::observe(const Observation& now) {
  if (last_ && last_->at == now.at) return;
  const bool stayed_up = last_ && last_->line_rate && now.line_rate;
  if (stayed_up) bit_times_ += *now.line_rate * seconds(now.at - last_->at);

  const Mark mark{now.at, now.errors, bit_times_};
  if (!stayed_up || !window_start_ || now.errors < last_->errors) {
    window_start_ = next_start_ = mark;
  } else if (now.at - next_start_.at >= kWindow) {
    window_start_ = next_start_;
    next_start_ = mark;
  }
  last_ = now;
}

std::optional<double> BitErrors::ratio() const {
  if (!window_start_ || bit_times_ == window_start_->bit_times) return std::nullopt;
  return (last_->errors - window_start_->errors) / (bit_times_ - window_start_->bit_times);
}

}  // namespace fabricscope::link
