// What `ip address`, `ip route show table all` and `ip neighbour` say of some netdevs.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "formats/packet.hpp"
#include "sys/rtnetlink.hpp"

namespace fabricscope::link {

// Link-local addresses and routes, which every netdev has, are left out.
struct Routing {
  struct Netdev {
    std::vector<std::pair<packet::Address, int>> addresses;  // with the prefix's length
    uint64_t routes = 0;
    std::map<packet::Address, std::string_view> gateways;  // resolved, failed or untried
  };

  std::map<uint32_t, Netdev> netdevs;  // by index
  std::optional<Error> excess;         // of a table, so that some routes or gateways are not known
};

Result<Routing> read_routing(std::span<const uint32_t> indexes);

}  // namespace fabricscope::link
