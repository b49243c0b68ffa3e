// A verdict for a person to read.
#pragma once

#include <string>

#include "diagnose/checks/finding.hpp"

namespace fabricscope::cli {

// `verbose` lists what was not checked, which is otherwise only counted.
std::string verdict_text(const diagnose::Verdict& verdict, bool verbose, bool colour);

// One short line, about `chosen` or else the gravest finding.
std::string verdict_line(const diagnose::Verdict& verdict, const diagnose::Finding* chosen);

}  // namespace fabricscope::cli
