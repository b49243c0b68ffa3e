// One cause gives one finding.
#pragma once

#include "diagnose/checks/expectations.hpp"
#include "diagnose/checks/view.hpp"

namespace fabricscope::diagnose {

// The findings that no other explains, each with its symptoms, in the order of the table of checks.
std::vector<Finding> fold(std::vector<Finding> findings, const NodeView& node,
                          std::span<const KnownPort> known);

}  // namespace fabricscope::diagnose
