// The ports that were once up. They tell a port that has failed from one that never had a cable,
// also after a reboot.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "diagnose/checks/expectations.hpp"
#include "diagnose/checks/view.hpp"

namespace fabricscope::diagnose {

inline constexpr size_t kMostKnownPorts = 512;

// Names can change with a reboot, a GUID with the card and a PCI address with the BIOS. A port is
// the same one while its address or its GUID is.
class KnownPorts {
 public:
  explicit KnownPorts(std::span<const KnownPort> known);

  const KnownPort* find(const PortView& port, const LinkView& link) const;

 private:
  std::multimap<std::string, const KnownPort*> by_identity_;
};

// `known` with the ports of the adapters that went within the window.
std::vector<KnownPort> with_vanished(std::vector<KnownPort> known, const NodeView& node);

// Where a finding on a missing port goes. Its adapter's name may have passed to another, whose
// owners and cable are not this one's.
Place place_of_missing(const KnownPort& port, const NodeView& node);

// Those of `known` that the node no longer shows.
std::vector<const KnownPort*> missing_ports(std::span<const KnownPort> known, const NodeView& node);

// `known` with the ports that are up, and without those that checks.unused_ports names.
std::vector<KnownPort> learn_ports(std::span<const KnownPort> known, const NodeView& node,
                                   const Settings& settings);

}  // namespace fabricscope::diagnose
