// Puts a fabric in one order, so that neither its domains nor its map's bytes depend on the order
// in which a source listed things.
#pragma once

#include <cstring>

#include "topology/map.hpp"

namespace fabricscope::topology {

// As a person counts: gpu2 before gpu10.
inline int compare_names(const std::string& a, const std::string& b) {
  return strverscmp(a.c_str(), b.c_str());
}

// Hosts and switches by name, and links by their switch and port, each once. A link between two
// switches starts at the first.
void put_in_order(cabling::Cabling& cabling);

// Hosts by their domains, and then as they were.
void group_hosts(Map& map);

}  // namespace fabricscope::topology
