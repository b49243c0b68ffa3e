// The map as one interactive file: the page of web/, with its data inside.
#pragma once

#include <optional>
#include <string>

#include "topology/map.hpp"
#include "topology/readings.hpp"

namespace fabricscope::topology {

// Without readings, no machine's health is known.
std::string to_html(const Map& map, const std::optional<Readings>& readings);

}  // namespace fabricscope::topology
