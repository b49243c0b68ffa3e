// One pass of one source, and when each of its samples was read.
#pragma once

#include <memory>
#include <vector>

#include "fabricscope/batch.hpp"
#include "fabricscope/clock.hpp"

namespace fabricscope {

// A value was read at some moment between these two.
struct Moment {
  Instant earliest;
  Instant latest;

  Instant middle() const { return earliest + (latest - earliest) / 2; }
  // False for the same reading, served again.
  bool is_after(const Moment& other) const { return earliest > other.latest; }
  // The most time that can have passed, so that a slow pass does not make a rate too high.
  Duration longest_since(const Moment& other) const { return latest - other.earliest; }
};

struct Timing {
  // A run of samples that repeat what an earlier pass read.
  struct Held {
    size_t first;
    size_t count;
    Duration age;
  };

  static Timing of(const Batch& batch, Instant started, Duration took);
  Moment moment_of(size_t sample) const;

  Instant started;
  Duration took{};
  std::vector<Held> held;  // in the order of the samples
};

struct SourcePass {
  std::shared_ptr<const Batch> batch;
  Timing timing;
};

// How far a counter rose; nothing if it fell. Counts are subtracted whole: past 2^53 a double would
// lose a quiet link's traffic.
std::optional<double> rise_between(const Value& before, const Value& after);

}  // namespace fabricscope
