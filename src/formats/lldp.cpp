#include "formats/lldp.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "fabricscope/settings.hpp"
#include "fabricscope/text.hpp"
#include "formats/packet.hpp"

namespace fabricscope::lldp {
namespace {

enum class Type : uint8_t {
  end = 0,
  chassis = 1,
  port = 2,
  time_to_live = 3,
  port_description = 4,
  system_name = 5,
  system_description = 6,
  capabilities = 7,
  management_address = 8,
  extension = 127,
};

struct Tlv {
  Type type;
  Bytes value;
};

constexpr uint32_t kIeee8021 = 0x0080C2;
constexpr uint32_t kIeee8023 = 0x00120F;
constexpr size_t kMaxIdBytes = 255;

// By subtype, from 1. The two ids number the same kinds differently.
using Kinds = std::array<Id::Kind, 7>;
using enum Id::Kind;
constexpr Kinds kChassisKinds = {other, alias, other, mac, address, name, local};
constexpr Kinds kPortKinds = {alias, other, mac, address, name, other, local};

uint16_t number_at(Bytes bytes, size_t at) {
  return static_cast<uint16_t>(bytes[at] << 8 | bytes[at + 1]);
}

// Some switches pad their text with NULs or spaces.
std::string text_of(Bytes bytes) {
  return std::string(trim(std::string(bytes.begin(), std::ranges::find(bytes, 0))));
}

bool is_text(Bytes bytes) {
  const auto end = std::ranges::find(bytes, 0);
  return !text_of(bytes).empty() && std::all_of(end, bytes.end(), std::logical_not()) &&
         std::none_of(bytes.begin(), end, [](uint8_t byte) { return byte < ' '; });
}

// An IANA address family, and then the address.
std::string address_of(Bytes bytes) {
  const bool is_ip = (bytes.size() == 5 && bytes[0] == 1) || (bytes.size() == 17 && bytes[0] == 2);
  return is_ip ? packet::Address::of(bytes.subspan(1)).text() : "";
}

// The standard lets a frame end without an End TLV.
Result<Tlv> take_tlv(Bytes& rest) {
  if (rest.empty() || (rest.size() == 1 && rest[0] == 0)) return Tlv{Type::end, {}};
  const size_t size = rest.size() < 2 ? 0 : number_at(rest, 0) & 0x1FF;
  if (rest.size() < 2 + size) return failure(Cause::malformed, "a TLV runs past the frame's end");
  const Tlv tlv{static_cast<Type>(rest[0] >> 1), rest.subspan(2, size)};
  rest = rest.subspan(2 + size);
  return tlv;
}

Result<Bytes> take_mandatory(Bytes& rest, Type type, std::string_view what) {
  const Tlv tlv = TRY(take_tlv(rest));
  if (tlv.type != type) return failure(Cause::malformed, "the {} is not in its place", what);
  if (tlv.value.size() < 2) return failure(Cause::malformed, "the {} is too short", what);
  return tlv.value;
}

Result<Id> take_id(Bytes& rest, Type type, const Kinds& kinds, std::string_view what) {
  const Bytes value = TRY(take_mandatory(rest, type, what));
  const Bytes body = value.subspan(1);
  if (body.size() > kMaxIdBytes) return failure(Cause::malformed, "the {} is too long", what);
  if (value[0] == 0 || value[0] > kinds.size()) {
    return failure(Cause::malformed, "the {} has a reserved subtype", what);
  }
  Id id{kinds.at(value[0] - 1)};
  if (id.kind == address) {
    id.text = address_of(body);
  } else if (id.kind != mac && is_text(body)) {
    id.text = text_of(body);
  }
  if (id.text.empty()) id.text = fmt::format("{:02x}", fmt::join(body, ":"));
  return id;
}

void add_optional(const Tlv& tlv, Advertisement& said) {
  const Bytes value = tlv.value;
  switch (tlv.type) {
    case Type::port_description: said.port_description = text_of(value); break;
    case Type::system_name: said.system_name = text_of(value); break;
    case Type::system_description: said.system_description = text_of(value); break;
    case Type::capabilities:
      if (value.size() < 4) break;
      said.capabilities = number_at(value, 0) & number_at(value, 2);
      said.can_be_station = (number_at(value, 0) & kStation) != 0;
      break;
    case Type::management_address:
      if (said.management_address.empty() && !value.empty() && value[0] < value.size()) {
        said.management_address = address_of(value.subspan(1, value[0]));
      }
      break;
    case Type::extension:
      if (value.size() >= 4) {
        said.add_extension(number_at(value, 0) << 8 | value[2], value[3], value.subspan(4));
      }
      break;
    default: break;
  }
}

bool is_number(std::string_view text) {
  return parse_count(text).has_value();
}

}  // namespace

bool Advertisement::is_switch() const {
  // An adapter's firmware calls its port by its MAC address, and a small switch gives it a name.
  if (!capabilities) return port.kind != mac;
  if ((*capabilities & (kBridge | kRouter)) == 0) return false;
  if (!can_be_station) return true;

  // This is lldpd, which claims the same for a Kubernetes node as for a Linux switch: it routes if
  // forwarding is on, and bridges if there is a bridge. Only the port tells them apart.
  if (matches_any({"Ethernet[0-9]*", "swp[0-9]*", "sw[0-9]*p[0-9]*"}, port_name())) return true;
  if (matches_any({"en[ops][0-9]*", "enP[0-9]*", "enx*"}, port_name())) return false;
  return port.kind != mac || (*capabilities & kRouter) == 0;
}

const std::string& Advertisement::port_name() const {
  const std::string_view description = port_description;
  if (port.kind == name || description.empty()) return port.text;
  // SONiC sends an alias as the id, and the port's name as the description unless one is set.
  const bool is_sonic_name =
      description.starts_with("Ethernet") && is_number(description.substr(8));
  // lldpd sends a MAC address, and Junos an SNMP index.
  const bool id_says_little = port.kind == mac || port.kind == address || is_number(port.text);
  const bool is_one_word = description.find(' ') == description.npos;
  return is_sonic_name || (id_says_little && is_one_word) ? port_description : port.text;
}

void Advertisement::add_extension(uint32_t organisation, uint8_t subtype, Bytes body) {
  if (body.size() < 2) return;
  const uint16_t number = number_at(body, 0);
  if (organisation == kIeee8021 && subtype == 1 && number != 0) vlan = number;
  if (organisation == kIeee8021 && subtype == 3 && number != 0) named_vlans.insert(number);
  if (organisation == kIeee8021 && subtype == 11) pfc_priorities = body[1];
  if (organisation == kIeee8023 && subtype == 4 && number != 0) max_frame_bytes = number;
}

Result<Advertisement> decode(Bytes frame) {
  const packet::Headers headers = packet::decode_ethernet(frame);
  if (!headers.ethernet || headers.ethernet->ether_type != kEtherType) {
    return failure(Cause::malformed, "it is no LLDP frame");
  }
  Bytes rest = frame.subspan(headers.length);
  Advertisement said;
  said.chassis = TRY(take_id(rest, Type::chassis, kChassisKinds, "chassis id"));
  said.port = TRY(take_id(rest, Type::port, kPortKinds, "port id"));
  said.seconds_to_live = number_at(TRY(take_mandatory(rest, Type::time_to_live, "TTL")), 0);
  while (true) {
    const Tlv tlv = TRY(take_tlv(rest));
    if (tlv.type == Type::end) return said;
    if (tlv.type <= Type::time_to_live) {
      return failure(Cause::malformed, "an id or the TTL is there twice");
    }
    add_optional(tlv, said);
  }
}

}  // namespace fabricscope::lldp
