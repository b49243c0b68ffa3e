// A fabric map for a person: its domains, and the cables to look at.
#pragma once

#include <string>

#include "topology/map.hpp"

namespace fabricscope::cli {

std::string topology_text(const topology::Map& map, bool colour);

}  // namespace fabricscope::cli
