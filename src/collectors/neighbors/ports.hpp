// The ports whose neighbours are wanted, and what sysfs says about each. It asks no driver.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fabricscope/collector.hpp"
#include "sys/ethtool.hpp"

namespace fabricscope::neighbors {

enum class Role { host, switch_ };

enum class Link {
  up,
  no_carrier,
  disabled,
  away,  // another network namespace has the port
};

// One end of one cable: each member of a bond is a port.
struct Port {
  // For a message: its netdev, or else DEVICE/NUMBER.
  std::string name() const;
  bool operator==(const Port&) const = default;

  sys::Interface netdev;  // may have no name on InfiniBand, and has none while the port is away
  std::string path;       // that netdev's folder
  std::string device;     // empty for a netdev with no RDMA device
  std::string number;
  std::string device_path;
  std::string pci_address;
  std::string pci_path;
  std::string driver;
  bool is_infiniband = false;
  bool is_virtual = false;

  std::vector<sys::Interface> uppers;  // the bonds, VLANs and bridges above it
  bool is_bridged = false;
  Link link = Link::up;  // on InfiniBand only up or away, since more would take a firmware command
};

struct Machine {
  Role role = Role::host;
  std::vector<Port> ports;

  bool operator==(const Machine&) const = default;
};

Machine survey(const Context& context, Batch& batch);

}  // namespace fabricscope::neighbors
