// The objects that several commands and routes have in their JSON, so that each has one shape.
#pragma once

#include <span>

#include "diagnose/checks/finding.hpp"
#include "diagnose/evidence.hpp"
#include "formats/json_tree.hpp"

namespace fabricscope::diagnose {

// What stands under every key `problems`.
JsonTree json_of(std::span<const Error> problems);

// An item of `sources`, and one of `findings`.
JsonTree json_of(const SourceReport& source);
JsonTree json_of(const Finding& finding);

}  // namespace fabricscope::diagnose
