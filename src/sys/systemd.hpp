// The service manager's notification protocol, as sd_notify(3) describes it.
#pragma once

#include <string_view>

namespace fabricscope::sys {

// Sends lines such as "READY=1". Outside a unit of Type=notify it does nothing.
void notify_systemd(std::string_view state);

}  // namespace fabricscope::sys
