// The daemon's own events, which any thread may count. prometheus-cpp holds the values; they are
// declared and rendered like all other metrics.
#pragma once

#include <memory>
#include <string_view>

#include "fabricscope/batch.hpp"

namespace fabricscope {

// For the metrics of core/metrics.hpp that have at most one label.
class Telemetry {
 public:
  Telemetry();
  Telemetry(const Telemetry&) = delete;
  Telemetry& operator=(const Telemetry&) = delete;
  ~Telemetry();

  // By 0, it makes the series, so that a rate sees its first event.
  void count(const Metric& counter, std::string_view label, double by = 1);
  void set(const Metric& gauge, double value);

  void describe(Batch& batch) const;

 private:
  struct Families;

  std::unique_ptr<Families> families_;
};

}  // namespace fabricscope
