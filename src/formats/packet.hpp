// The headers of a packet, as far as its bytes go: Ethernet, VLANs, IPv4, IPv6, VXLAN, UDP, TCP and
// RoCEv2. A sample is cut wherever the switch likes, so a short packet is no error: it has fewer
// fields. Decoding allocates nothing, and the result points at nothing.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace fabricscope::packet {

using Bytes = std::span<const uint8_t>;

inline constexpr uint16_t kEtherTypeIpv4 = 0x0800;
inline constexpr uint16_t kEtherTypeIpv6 = 0x86DD;
inline constexpr uint8_t kProtocolTcp = 6;
inline constexpr uint8_t kProtocolUdp = 17;
inline constexpr uint16_t kVxlanPort = 4789;
inline constexpr uint16_t kRocePort = 4791;

struct Address {
  // From 4 or 16 bytes. Any other number of them gives no address.
  static Address of(Bytes wire);
  static std::optional<Address> parse(std::string_view text);

  explicit operator bool() const { return version != 0; }
  bool is_link_local() const { return version == 6 && bytes[0] == 0xFE && bytes[1] >> 6 == 2; }
  std::string text() const;  // as inet_ntop writes it; empty for no address
  auto operator<=>(const Address&) const = default;

  uint8_t version = 0;  // 4, 6, or 0 for no address
  std::array<uint8_t, 16> bytes{};
};

using Mac = std::array<uint8_t, 6>;
std::string text_of(const Mac& mac);

struct Vlan {
  uint16_t id = 0;
  uint8_t priority = 0;
};

struct Ethernet {
  Mac source{};
  Mac destination{};
  std::optional<Vlan> vlan;  // the outermost tag
  std::optional<Vlan> inner_vlan;
  uint16_t ether_type = 0;  // after the tags
};

struct Ip {
  Address source;
  Address destination;
  uint8_t protocol = 0;  // after IPv6's extension headers
  uint8_t ttl = 0;
  uint8_t dscp = 0;
  uint8_t ecn = 0;
  bool is_fragment = false;
};

// Of UDP and TCP.
struct Transport {
  uint16_t source_port = 0;
  uint16_t destination_port = 0;
  uint16_t udp_length = 0;
  std::optional<uint8_t> tcp_flags;
};

// The Base Transport Header: InfiniBand Architecture, volume 1, 9.2, and annex A17.
struct Roce {
  bool is_cnp() const { return opcode == 0x81; }
  // Either kind: the receiver was not ready, or it refused the request.
  bool is_nak() const { return !nak().empty(); }

  // send, write, read, read_response, ack, nak, atomic, cnp or other.
  std::string_view operation() const;
  // sequence_error, receiver_not_ready and so on; empty for what is no NAK.
  std::string_view nak() const;

  uint8_t opcode = 0;
  uint16_t partition_key = 0;
  uint32_t destination_queue_pair = 0;
  uint32_t sequence = 0;
  std::optional<uint8_t> syndrome;  // of an acknowledgement
};

struct Vxlan {
  uint32_t vni = 0;
  Ip outer;
};

// In a VXLAN tunnel, `ethernet` is the frame on the wire, and `ip`, `transport` and `roce` are
// those of the packet inside. Where that has no whole IP header, they are the tunnel's own.
struct Headers {
  // A switch marks the outermost header, so a tunnel's mark counts.
  bool congestion_experienced() const {
    return (ip && ip->ecn == 3) || (vxlan && vxlan->outer.ecn == 3);
  }
  // A packet that was cut before RoCE's own header is RoCE all the same.
  bool is_roce() const {
    return roce || (ip && ip->protocol == kProtocolUdp && transport &&
                    transport->destination_port == kRocePort);
  }

  std::optional<Ethernet> ethernet;
  std::optional<Vxlan> vxlan;
  std::optional<Ip> ip;
  std::optional<Transport> transport;
  std::optional<Roce> roce;
  // How many of the first bytes are headers that were understood. All after them is payload, which
  // here includes RDMA's remote addresses and keys.
  size_t length = 0;
};

Headers decode_ethernet(Bytes frame);
// From the IP header on, of either version.
Headers decode_ip(Bytes packet);

// udp, tcp, icmp and a few more; else the number.
std::string protocol_name(uint8_t protocol);

}  // namespace fabricscope::packet
