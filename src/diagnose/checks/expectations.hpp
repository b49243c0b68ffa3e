// All that a verdict rests on besides the evidence.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "diagnose/checks/finding.hpp"
#include "fabricscope/settings.hpp"

namespace fabricscope::diagnose {

namespace sheet {
struct Sheet;
}

// A cable's end that was once seen up.
struct KnownPort {
  Place place;  // as it was called then
  std::string pci_address;
  std::string guid;
  Cable cable{};         // a link that is down hears no neighbour, so this is the one to name
  bool is_lent = false;  // now: a virtual machine or another namespace has its adapter

  bool operator==(const KnownPort&) const = default;
};

struct Expectations {
  Settings settings;  // thresholds, and what to skip
  std::vector<KnownPort> known_ports{};
  std::string memory_problem{};                 // why those could not be read
  std::shared_ptr<const sheet::Sheet> sheet{};  // this node's rows; see expectations_of()
  std::string sheet_problem{};  // why there are none, although the settings name a sheet
};

// The keys under `checks.` that rules obey.
std::span<const Option* const> check_options();

}  // namespace fabricscope::diagnose
