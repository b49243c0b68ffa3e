// What `why` prints.
#pragma once

#include "diagnose/why/why.hpp"

namespace fabricscope::cli {

std::string why_text(const diagnose::why::Report& report, bool colour);
std::string why_json(const diagnose::why::Report& report);

}  // namespace fabricscope::cli
