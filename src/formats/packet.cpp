#include "formats/packet.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace fabricscope::packet {
namespace {

constexpr uint8_t kAcknowledge = 0x11;

uint16_t be16(const uint8_t* at) {
  return static_cast<uint16_t>(at[0] << 8 | at[1]);
}

uint32_t be24(const uint8_t* at) {
  return uint32_t{at[0]} << 16 | be16(at + 1);
}

// 802.1Q, 802.1ad, and the type that QinQ had before that.
bool is_vlan(uint16_t ether_type) {
  return ether_type == 0x8100 || ether_type == 0x88A8 || ether_type == 0x9100;
}

// Walks from header to header. Each method takes one, and goes on to the next if it is all there.
class Walk {
 public:
  Walk(Bytes bytes, Headers& found) : bytes_(bytes), found_(found) {}

  void ethernet() {
    const uint8_t* header = take(14);
    if (header == nullptr) return;
    Ethernet inside_tunnel;
    Ethernet& frame = found_.vxlan ? inside_tunnel : found_.ethernet.emplace();
    std::memcpy(frame.destination.data(), header, 6);
    std::memcpy(frame.source.data(), header + 6, 6);
    frame.ether_type = be16(header + 12);
    while (is_vlan(frame.ether_type)) {
      const uint8_t* tag = take(4);
      if (tag == nullptr) return;
      const Vlan vlan{static_cast<uint16_t>(be16(tag) & 0xFFF), static_cast<uint8_t>(tag[0] >> 5)};
      (frame.vlan ? frame.inner_vlan : frame.vlan) = vlan;
      frame.ether_type = be16(tag + 2);
    }
    if (frame.ether_type == kEtherTypeIpv4) ipv4();
    if (frame.ether_type == kEtherTypeIpv6) ipv6();
  }

  void ipv4() {
    const uint8_t* header = peek(20);
    if (header == nullptr || header[0] >> 4 != 4 || (header[0] & 0xF) < 5) return;
    take(20);
    Ip& ip = begin_ip(header[1]);
    ip.source = Address::of({header + 12, 4});
    ip.destination = Address::of({header + 16, 4});
    ip.ttl = header[8];
    ip.protocol = header[9];
    ip.is_fragment = (be16(header + 6) & 0x3FFF) != 0;
    const bool is_first = (be16(header + 6) & 0x1FFF) == 0;
    if (take((header[0] & 0xFU) * 4 - 20) != nullptr && is_first) transport();
  }

  void ipv6() {
    const uint8_t* header = peek(40);
    if (header == nullptr || header[0] >> 4 != 6) return;
    take(40);
    Ip& ip = begin_ip(static_cast<uint8_t>(be16(header) >> 4));
    ip.source = Address::of({header + 8, 16});
    ip.destination = Address::of({header + 24, 16});
    ip.protocol = header[6];
    ip.ttl = header[7];
    if (skip_extensions(ip)) transport();
  }

 private:
  const uint8_t* peek(size_t size) const {
    return size <= bytes_.size() - found_.length ? bytes_.data() + found_.length : nullptr;
  }

  const uint8_t* take(size_t size) {
    const uint8_t* start = peek(size);
    if (start != nullptr) found_.length += size;
    return start;
  }

  Ip& begin_ip(uint8_t traffic_class) {
    found_.transport.reset();  // the tunnel's
    Ip& ip = found_.ip.emplace();
    ip.dscp = traffic_class >> 2;
    ip.ecn = traffic_class & 3;
    return ip;
  }

  // Whether the next header follows them. RFC 8200, section 4.
  bool skip_extensions(Ip& ip) {
    while (ip.protocol == IPPROTO_HOPOPTS || ip.protocol == IPPROTO_ROUTING ||
           ip.protocol == IPPROTO_DSTOPTS || ip.protocol == IPPROTO_FRAGMENT) {
      const uint8_t* header = peek(8);
      const bool is_fragment = ip.protocol == IPPROTO_FRAGMENT;
      if (header == nullptr || take(is_fragment ? 8 : 8 + header[1] * 8U) == nullptr) return false;
      ip.protocol = header[0];
      ip.is_fragment |= is_fragment;
      if (is_fragment && be16(header + 2) >> 3 != 0) return false;
    }
    return true;
  }

  void transport() {
    if (found_.ip->protocol == kProtocolUdp)
      udp();
    else if (found_.ip->protocol == kProtocolTcp)
      tcp();
  }

  void tcp() {
    const uint8_t* header = take(4);
    if (header == nullptr) return;
    found_.transport = Transport{be16(header), be16(header + 2)};
    if (take(16) == nullptr) return;
    found_.transport->tcp_flags = header[13];
    take(std::max(header[12] >> 4, 5) * 4U - 20);
  }

  void udp() {
    const uint8_t* header = take(8);
    if (header == nullptr) return;
    const uint16_t port = be16(header + 2);
    found_.transport = Transport{be16(header), port, be16(header + 4)};
    if (port == kRocePort) roce();
    if (port == kVxlanPort && !found_.vxlan) vxlan();
  }

  // RFC 7348, section 5.
  void vxlan() {
    const uint8_t* header = peek(8);
    if (header == nullptr || (header[0] & 0x08) == 0) return;
    take(8);
    found_.vxlan = Vxlan{be24(header + 4), *found_.ip};
    ethernet();
  }

  void roce() {
    const uint8_t* header = take(12);
    if (header == nullptr) return;
    found_.roce = Roce{header[0], be16(header + 2), be24(header + 5), be24(header + 9)};
    // Of a reliable connection, and of an extended one.
    if (header[0] != kAcknowledge && header[0] != (0xA0 | kAcknowledge)) return;
    if (const uint8_t* extension = take(4)) found_.roce->syndrome = extension[0];
  }

  Bytes bytes_;
  Headers& found_;
};

}  // namespace

Address Address::of(Bytes wire) {
  Address address;
  if (wire.size() != 4 && wire.size() != 16) return address;
  address.version = wire.size() == 4 ? 4 : 6;
  std::ranges::copy(wire, address.bytes.begin());
  return address;
}

std::optional<Address> Address::parse(std::string_view text) {
  if (text.find('\0') != text.npos) return std::nullopt;
  Address address;
  address.version = text.find(':') == text.npos ? 4 : 6;
  const int family = address.version == 4 ? AF_INET : AF_INET6;
  if (inet_pton(family, std::string(text).c_str(), address.bytes.data()) != 1) return std::nullopt;
  return address;
}

std::string Address::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (*this) inet_ntop(version == 4 ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
  return text.data();
}

std::string text_of(const Mac& mac) {
  return fmt::format("{:02x}:{:02x}:{:02x}:{:02x}:{:02x}:{:02x}", mac[0], mac[1], mac[2], mac[3],
                     mac[4], mac[5]);
}

std::string_view Roce::operation() const {
  struct Range {
    uint8_t first;
    uint8_t last;
    std::string_view name;
  };
  // The low five bits. The high three are the kind of transport.
  static constexpr Range kOperations[] = {
      {0x00, 0x05, "send"},          {0x06, 0x0B, "write"}, {0x0C, 0x0C, "read"},
      {0x0D, 0x10, "read_response"}, {0x11, 0x12, "ack"},   {0x13, 0x14, "atomic"},
      {0x16, 0x17, "send"},
  };
  if (is_cnp()) return "cnp";
  if (is_nak()) return "nak";
  if (const int transport = opcode >> 5; transport == 4 || transport > 5) return "other";
  for (const auto& [first, last, name] : kOperations) {
    if ((opcode & 0x1F) >= first && (opcode & 0x1F) <= last) return name;
  }
  return "other";
}

std::string_view Roce::nak() const {
  static constexpr std::array<std::string_view, 4> kCodes = {
      "sequence_error", "invalid_request", "remote_access_error", "remote_operation_error"};
  const int kind = syndrome.value_or(0) & 0x60;
  if (kind == 0x20) return "receiver_not_ready";
  if (kind != 0x60) return {};
  const size_t code = *syndrome & 0x1FU;
  return code < kCodes.size() ? kCodes[code] : "other";
}

Headers decode_ethernet(Bytes frame) {
  Headers found;
  Walk(frame, found).ethernet();
  return found;
}

Headers decode_ip(Bytes packet) {
  Headers found;
  Walk walk(packet, found);
  if (!packet.empty() && packet[0] >> 4 == 6) {
    walk.ipv6();
  } else {
    walk.ipv4();
  }
  return found;
}

std::string protocol_name(uint8_t protocol) {
  static constexpr std::pair<uint8_t, std::string_view> kNames[] = {
      {1, "icmp"}, {2, "igmp"},    {6, "tcp"},   {17, "udp"},   {47, "gre"},
      {50, "esp"}, {58, "icmpv6"}, {89, "ospf"}, {112, "vrrp"}, {132, "sctp"},
  };
  for (const auto& [number, name] : kNames) {
    if (number == protocol) return std::string(name);
  }
  return std::to_string(protocol);
}

}  // namespace fabricscope::packet
