// From the names of `ethtool -S` to metrics. Names are matched once; a pass only follows indices.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/link/readings.hpp"
#include "fabricscope/settings.hpp"

namespace fabricscope::link {

class StatisticMap {
 public:
  static constexpr size_t kMaxVendorStatistics = 4096;

  struct Choice {
    TextList vendor_patterns;  // for statistics that have no common name
    bool infiniband = false;   // only the physical layer's common names apply
    bool bit_errors = true;    // false where mlxlink gives them

    bool operator==(const Choice&) const = default;
  };

  StatisticMap(std::span<const std::string_view> names, const Choice& choice);

  // `values` are in the order of the names, and as many.
  void read(std::span<const uint64_t> values, Readings& readings) const;

 private:
  struct Series {
    const Metric* metric;
    std::string label;
    std::vector<size_t> terms;  // the indices of the statistics that add up to it
    double per_unit = 1;
  };

  bool add_common(std::string_view name, size_t index, std::span<const std::string_view> names,
                  const Choice& choice);
  void add_vendor(std::string label, size_t index);

  std::vector<Series> common_;
  std::vector<Series> vendor_;
  bool cut_short_ = false;
};

}  // namespace fabricscope::link
