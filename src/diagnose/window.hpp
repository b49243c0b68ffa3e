// The series of one snapshot, each with its rate since an earlier one.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/snapshot.hpp"

namespace fabricscope::diagnose {

// It points into the later snapshot.
struct Series {
  const Batch* batch;
  const Sample* sample;
  std::optional<double> per_second;  // none for a gauge, a new counter or one that was reset

  std::string_view name() const { return sample->metric->name; }
  std::string label(std::string_view label_name) const { return batch->label(*sample, label_name); }
  double value() const { return sample->value.real(); }
};

std::vector<Series> series_between(const Snapshot& before, const Snapshot& after);

}  // namespace fabricscope::diagnose
