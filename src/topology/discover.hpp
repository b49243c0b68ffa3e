// A fabric's cables, from the series that the `neighbors` collector gives on hosts and switches.
#pragma once

#include "clients/prometheus.hpp"
#include "formats/cabling/cabling.hpp"
#include "topology/heritage.hpp"

namespace fabricscope::topology {

// `matchers` are PromQL's, such as cluster="a", and narrow every query.
Result<cabling::Cabling> discover(const prometheus_client::Server& server,
                                  std::string_view matchers);

// From the `gpu` collector's series. A node whose GPUs are in several domains is in none, and is
// added to the oddities.
Result<ScaleUp> discover_scale_up(const prometheus_client::Server& server,
                                  std::string_view matchers,
                                  std::vector<cabling::Oddity>& oddities);

}  // namespace fabricscope::topology
