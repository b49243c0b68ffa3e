#include "probe/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fabricscope::probe {
namespace {

// How often evenly spread loss may be blamed on some path.
constexpr double kFalseBlame = 1e-4;
// Random loss of 10% passes for a black hole in one search of 10^10.
constexpr unsigned kMissesOfABlackHole = 4;
constexpr size_t kWordBytes = 4;  // payloads are padded to these

// The chance that `path` gets so many of all the losses, if each probe is as likely as any other to
// be among them: Fisher's exact test.
double chance_of(Losses path, Losses rest) {
  const auto log_choose = [](uint32_t all, uint32_t some) {
    int sign = 0;
    return lgamma_r(all + 1, &sign) - lgamma_r(some + 1, &sign) - lgamma_r(all - some + 1, &sign);
  };
  const uint32_t lost = path.lost + rest.lost;
  double chance = 0;
  for (uint32_t here = path.lost; here <= std::min(path.sent, lost); ++here) {
    chance += std::exp(log_choose(path.sent, here) + log_choose(rest.sent, lost - here) -
                       log_choose(path.sent + rest.sent, lost));
  }
  return chance;
}

}  // namespace

std::vector<size_t> lossy_paths(std::span<const Losses> paths) {
  std::vector<size_t> order(paths.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t path) { return std::pair(-paths[path].ratio(), path); });
  Losses rest;
  for (const Losses& path : paths) rest = {rest.sent + path.sent, rest.lost + path.lost};

  // Each is set against the better ones, so that two bad paths do not excuse each other.
  size_t named = 0;
  for (size_t rank = 0; rank < order.size() && paths[order[rank]].lost > 0; ++rank) {
    const Losses& path = paths[order[rank]];
    rest = {rest.sent - path.sent, rest.lost - path.lost};
    if (chance_of(path, rest) * static_cast<double>(paths.size()) < kFalseBlame) named = rank + 1;
  }
  order.resize(named);
  return order;
}

std::optional<Duration> percentile(std::vector<Duration> times, unsigned percent) {
  if (times.empty()) return std::nullopt;
  const auto rank = times.begin() + static_cast<ptrdiff_t>((times.size() * percent + 99) / 100 - 1);
  std::ranges::nth_element(times, rank);
  return *rank;
}

// The full size is tried first and, since random loss may have taken those, at the end again
// and again.
size_t MtuSearch::size() const {
  if (!fails_ || *fails_ - passes_ <= kWordBytes) return wanted_;
  return (passes_ + *fails_) / 2 / kWordBytes * kWordBytes;
}

void MtuSearch::record(bool passed) {
  const size_t tried = size();
  done_ = tried == wanted_ && (passed || ++misses_ == kMissesOfABlackHole);
  if (passed) {
    passes_ = tried;
  } else {
    fails_ = std::min(tried, fails_.value_or(tried));
  }
}

}  // namespace fabricscope::probe
