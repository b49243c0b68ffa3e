// Measures what a trap costs on this machine, by probing the daemon itself. It differs tenfold
// between processors, mitigations and hypervisors.
#pragma once

#include "collectors/flows/program.hpp"

namespace fabricscope::flows {

Result<TrapCosts> calibrate(Program& program);

}  // namespace fabricscope::flows
