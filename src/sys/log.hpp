// Lines on standard error. Whatever they quote is made printable, so it cannot forge a line.
#pragma once

#include <cstdint>
#include <string_view>

namespace fabricscope::sys {

enum class Severity { error = 3, warning = 4, info = 6 };  // as syslog numbers them

// Never waits: a stalled reader of the log must not stall the daemon. Such a line is dropped.
void log(Severity severity, std::string_view message);
uint64_t dropped_log_lines();

}  // namespace fabricscope::sys
