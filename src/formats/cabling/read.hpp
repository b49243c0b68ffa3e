// A fabric's wiring from a file in any of the formats that docs/topology.md lists.
#pragma once

#include <string_view>

#include "fabricscope/result.hpp"
#include "formats/cabling/cabling.hpp"

namespace fabricscope::cabling {

// The content tells the format. An error names the line.
Result<Cabling> read_cabling(std::string_view bytes);

}  // namespace fabricscope::cabling
