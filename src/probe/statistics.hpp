// From single probes to what can be said of a path.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "fabricscope/clock.hpp"

namespace fabricscope::probe {

struct Losses {
  double ratio() const { return sent == 0 ? 0 : static_cast<double>(lost) / sent; }

  uint32_t sent = 0;
  uint32_t lost = 0;
};

// The paths that lose more than chance explains, given what the others lose. The worst comes first.
std::vector<size_t> lossy_paths(std::span<const Losses> paths);

// By nearest rank, so it is always a time that was measured.
std::optional<Duration> percentile(std::vector<Duration> times, unsigned percent);

// Finds the largest payload that one path carries there and back. Each step is kCopies pings of
// size() with a small one behind them, which shows that the path was alive when they vanished.
class MtuSearch {
 public:
  static constexpr uint32_t kCopies = 3;

  MtuSearch(size_t passes, size_t wanted) : passes_(passes), wanted_(wanted) {}

  bool is_done() const { return done_; }
  size_t size() const;
  void record(bool passed);
  size_t largest() const { return passes_; }

 private:
  size_t passes_;
  size_t wanted_;
  std::optional<size_t> fails_;
  unsigned misses_ = 0;  // steps that failed at the full size
  bool done_ = false;
};

}  // namespace fabricscope::probe
