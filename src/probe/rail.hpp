// The ports that can be probed from, and which of them a peer belongs to.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/probe_message.hpp"
#include "inventory/inventory.hpp"
#include "probe/settings.hpp"

struct ibv_context;

namespace fabricscope::probe {

struct Rail {
  const Address& address() const { return subnet.base; }
  // Whether queue pairs that were made for `other` still fit.
  bool is_same(const Rail& other) const;

  // Readable when the kernel has news of the device.
  int news() const;
  // Takes the news, and fails if the rail's GID has gone. Whoever has address handles must then
  // let go of them at once: they keep the GID's index taken, so that the address would come back
  // under another index than jobs expect.
  Result<void> read_news() const;

  std::string device;
  std::string port;
  std::string netdev;
  std::optional<Error> problem;  // why it cannot carry a probe; `unsupported` if it is not in use

  std::shared_ptr<ibv_context> context;
  uint8_t port_number = 0;
  bool active = false;
  bool infiniband = false;
  bool needs_route_header = true;
  bool source_port_is_known = false;
  Subnet subnet;          // its base is the rail's own address
  std::string interface;  // which has that address: the netdev, or a VLAN on it
  uint8_t gid_index = 0;
  Gid gid{};
  uint16_t lid = 0;
  uint16_t mtu = 0;  // the payload of one packet
};

// Every port of the physical functions or, in a machine that has none, of the virtual ones. A
// device that `known` has open is not opened again.
Result<std::vector<Rail>> survey(const Inventory& inventory, const Settings& settings,
                                 std::span<const Rail> known = {});

// Such a one cannot be greeted: Linux drops UDP that comes off the wire with an address of its own.
bool is_own(const Peer& peer, std::span<const Rail> rails);

// The rails of the device that the peer names; else those on its subnet; else the one whose
// address is most like its own, since routed fabrics number a rail's ports from one block.
std::vector<const Rail*> rails_toward(const Peer& peer, std::span<const Rail> rails);

}  // namespace fabricscope::probe
