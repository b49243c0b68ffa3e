// A node's series sorted by GPU, for the checks and for `status`. It points into them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "diagnose/checks/view.hpp"

namespace fabricscope::diagnose {

struct GpuView : Readings {
  std::string index;

  // A label of fabric_gpu_info: "modelName".
  std::string_view info(std::string_view label_name) const {
    return label("fabric_gpu_info", label_name);
  }
  // One label of each of a metric's series.
  std::vector<std::string> labels(std::string_view metric, std::string_view label_name) const;
  // Whose processes are on it; with `lately`, also those that ended within the window.
  std::vector<std::string> owners(bool lately) const;
};

// `all` is sorted by name.
std::vector<GpuView> gpus_of(std::span<const Observation> all);

}  // namespace fabricscope::diagnose
