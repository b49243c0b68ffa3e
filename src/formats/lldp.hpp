// What a neighbour says about itself in an LLDP frame: IEEE 802.1AB, with the extensions of 802.1Q
// annex D and 802.3 clause 79 that matter to RoCE.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "fabricscope/result.hpp"

namespace fabricscope::lldp {

using Bytes = std::span<const uint8_t>;

inline constexpr uint16_t kEtherType = 0x88CC;

// Bits of Advertisement::capabilities.
inline constexpr uint16_t kBridge = 1 << 2;
inline constexpr uint16_t kRouter = 1 << 4;
inline constexpr uint16_t kStation = 1 << 7;

struct Id {
  enum class Kind : uint8_t { other, alias, mac, address, name, local };

  Kind kind = Kind::other;
  std::string text;  // an address as it is usually written; other binary as 0a:1b:2c

  bool operator==(const Id&) const = default;
};

// Text is any bytes but NUL. What was not advertised is empty.
struct Advertisement {
  // The standard knows a neighbour by its two ids.
  bool is_from_same_port(const Advertisement& other) const {
    return chassis == other.chassis && port == other.port;
  }
  bool is_switch() const;
  // What the switch's own command line most likely calls the port.
  const std::string& port_name() const;

  // Takes what it knows from an organisation's TLV, and passes over the rest.
  void add_extension(uint32_t organisation, uint8_t subtype, Bytes body);

  bool operator==(const Advertisement&) const = default;

  Id chassis;
  Id port;
  uint16_t seconds_to_live = 0;  // 0 takes the advertisement back
  std::string system_name;
  std::string system_description;
  std::string port_description;
  std::string management_address;        // the first that is IPv4 or IPv6
  std::optional<uint16_t> capabilities;  // those that are enabled
  std::optional<uint16_t> vlan;          // of untagged frames
  std::set<uint16_t> named_vlans;        // a switch need not name all that the port has
  std::optional<uint16_t> max_frame_bytes;
  std::optional<uint8_t> pfc_priorities;  // a bit for each that is lossless
  bool can_be_station = false;            // it has that capability, enabled or not
};

// From the Ethernet header on. A fault in the three mandatory TLVs or in the framing spoils the
// frame; an optional TLV of the wrong size is passed over.
Result<Advertisement> decode(Bytes frame);

}  // namespace fabricscope::lldp
