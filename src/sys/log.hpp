// Lines on standard error. Whatever they quote is made printable, so it cannot forge a line.
#pragma once

#include <string_view>

namespace fabricscope::sys {

enum class Severity { error = 3, warning = 4, info = 6 };  // as syslog numbers them

void log(Severity severity, std::string_view message);

}  // namespace fabricscope::sys
