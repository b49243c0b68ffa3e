#include "core/pass.hpp"

#include <algorithm>

#include "fabricscope/read_at.hpp"

namespace fabricscope {

Timing Timing::of(const Batch& batch, Instant started, Duration took) {
  Timing timing{started, took};
  for (const ReadAt* run : batch.records<ReadAt>()) {
    if (run->time < started) timing.held.push_back({run->first, run->count, started - run->time});
  }
  return timing;
}

Moment Timing::moment_of(size_t sample) const {
  const auto run = std::ranges::upper_bound(held, sample, {},
                                            [](const Held& it) { return it.first + it.count; });
  if (run == held.end() || sample < run->first) return {started, started + took};
  return {started - run->age, started - run->age};
}

std::optional<double> rise_between(const Value& before, const Value& after) {
  const auto* from = std::get_if<uint64_t>(&before.number);
  const auto* to = std::get_if<uint64_t>(&after.number);
  if (from != nullptr && to != nullptr) {
    return *to >= *from ? std::optional(static_cast<double>(*to - *from)) : std::nullopt;
  }
  const double rise = after.real() - before.real();
  return rise >= 0 ? std::optional(rise) : std::nullopt;
}

}  // namespace fabricscope
