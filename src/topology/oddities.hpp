// The cables that lost the vote, in words for whoever will walk to the rack.
#pragma once

#include <span>

#include "formats/cabling/cabling.hpp"
#include "topology/vote.hpp"

namespace fabricscope::topology {

// From a voter up to a switch.
struct Cable {
  uint32_t voter;
  uint32_t to;
  const std::string* node;  // the host or the switch at the lower end
  const std::string* port;
  const std::string* switch_port;
};

// Both add to `cabling.oddities`. `names` are those of the election's groups.
void report_host_cables(cabling::Cabling& cabling, std::span<const Cable> cables,
                        const Election& election, std::span<const std::string> names);
void report_uplinks(cabling::Cabling& cabling, std::span<const Cable> cables,
                    const Election& election, std::span<const std::string> names);

// The gravest kinds first. Of each it keeps a bounded number, and then says how many more there
// are.
void sort_oddities(std::vector<cabling::Oddity>& oddities);

}  // namespace fabricscope::topology
