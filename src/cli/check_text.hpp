// A verdict for a person to read.
#pragma once

#include <string>

#include "diagnose/checks/finding.hpp"

namespace fabricscope::cli {

// "gpu01: CRITICAL, 1 finding"
std::string status_text(std::string_view node, diagnose::Severity status, size_t findings,
                        bool colour);

std::string finding_text(const diagnose::Finding& finding, bool colour, std::string_view peer = "");

// `verbose` lists what was not checked, which is otherwise only counted.
std::string verdict_text(const diagnose::Verdict& verdict, bool verbose, bool colour);

// One short line, about `chosen` or else the gravest finding.
std::string verdict_line(const diagnose::Verdict& verdict, const diagnose::Finding* chosen);

}  // namespace fabricscope::cli
