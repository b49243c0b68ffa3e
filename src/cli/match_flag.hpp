// --match, for the commands that ask Prometheus.
#pragma once

#include "cli/flags.hpp"

namespace fabricscope::cli {

// Each use adds one of PromQL's matchers, and a comma.
Flag match_flag(std::string& matchers);

}  // namespace fabricscope::cli
