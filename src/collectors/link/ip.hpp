// The IP settings above each RoCE port: addresses and their GIDs, VLANs, routes and gateways.
#pragma once

#include <string>
#include <vector>

#include "fabricscope/batch.hpp"
#include "inventory/netdevs.hpp"

namespace fabricscope::link {

struct PortIp {
  struct Address {
    std::string interface;
    std::string vlan;
    std::string text;  // with its prefix's length
    std::string_view gid;
  };
  struct Gateway {
    std::string interface;
    std::string text;
    std::string_view state;
  };

  std::string device;
  std::string port;
  std::vector<Address> addresses;
  std::vector<Gateway> gateways;
  std::optional<uint64_t> routes;  // none if the node has too many to look through
  std::vector<Error> left_out;
};

// Of the ports above `netdevs`. It reads the kernel's tables, and sends nothing.
Result<std::vector<PortIp>> read_ip(const Inventory& inventory, const std::vector<Netdev>& netdevs);

void publish(const PortIp& ip, Batch& batch);

}  // namespace fabricscope::link
