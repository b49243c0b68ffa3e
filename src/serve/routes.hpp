// What the daemon answers. cpp-httplib parses each request and frames its response.
#pragma once

#include "core/registry.hpp"
#include "core/telemetry.hpp"
#include "serve/connection.hpp"

namespace fabricscope::diagnose {
class Peaks;
}

namespace fabricscope::serve {

// Every route reads the registry's latest snapshot, and none touches hardware.
Answer routes(const Registry& registry, const diagnose::Peaks& peaks, Telemetry& telemetry,
              const Clock& clock);

}  // namespace fabricscope::serve
