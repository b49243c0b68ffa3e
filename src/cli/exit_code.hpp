// The exit codes of the commands that give a verdict, as Nagios has them.
#pragma once

#include <span>

#include "diagnose/checks/finding.hpp"

namespace fabricscope::cli {

constexpr int exit_code_of(diagnose::Severity severity) {
  switch (severity) {
    case diagnose::Severity::ok: return 0;
    case diagnose::Severity::warning: return 1;
    case diagnose::Severity::critical: return 2;
    case diagnose::Severity::unknown: break;
  }
  return 3;
}

// Whatever the error, since 1 and 2 would be taken for a fault that was found.
constexpr int could_not_tell(std::span<const std::string_view> /*words*/) {
  return exit_code_of(diagnose::Severity::unknown);
}

}  // namespace fabricscope::cli
