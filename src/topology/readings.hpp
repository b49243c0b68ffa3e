// What Prometheus knows of a fabric at one moment: its health, its jobs and its modules.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clients/prometheus.hpp"

namespace fabricscope::topology {

// One query's series. web/readings.js knows each by its name.
struct Answer {
  struct Row {
    std::string node;
    double value = 0;
    std::vector<std::string> labels;
  };

  std::string_view name;
  std::vector<std::string_view> labels;
  std::vector<Row> rows;
};

struct Readings {
  WallTime at;
  std::vector<Answer> answers;

  bool has_verdicts() const;
};

// The number of queries is fixed. `matchers` are PromQL's, and narrow each of them.
Result<Readings> take_readings(const prometheus_client::Server& server, std::string_view matchers,
                               WallTime at);

}  // namespace fabricscope::topology
