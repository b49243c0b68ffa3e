// A fabric's cables, from the series that the `neighbors` collector gives on hosts and switches.
#pragma once

#include "clients/prometheus.hpp"
#include "formats/cabling/cabling.hpp"

namespace fabricscope::topology {

// `matchers` are PromQL's, such as cluster="a", and narrow every query.
Result<cabling::Cabling> discover(const prometheus_client::Server& server,
                                  std::string_view matchers);

}  // namespace fabricscope::topology
