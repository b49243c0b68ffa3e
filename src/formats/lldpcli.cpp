#include "formats/lldpcli.hpp"

#include <algorithm>
#include <limits>

#include "fabricscope/text.hpp"
#include "formats/json_parse.hpp"

namespace fabricscope::lldpcli {
namespace {

using Json = nlohmann::json;
using lldp::Advertisement;
using lldp::Id;

constexpr std::pair<std::string_view, Id::Kind> kIdKinds[] = {
    {"ifalias", Id::Kind::alias}, {"mac", Id::Kind::mac},     {"ip", Id::Kind::address},
    {"ifname", Id::Kind::name},   {"local", Id::Kind::local},
};

// An element of lldpcli's tree. One that is absent or has another shape reads as empty.
class Element {
 public:
  explicit Element(const Json* json = nullptr) : json_(json) {}

  explicit operator bool() const { return json_ != nullptr; }

  std::vector<Element> all(const char* name) const {
    std::vector<Element> children;
    if (const Json* list = member(name); list != nullptr && list->is_array()) {
      for (const Json& child : *list) children.emplace_back(&child);
    }
    return children;
  }
  Element operator[](const char* name) const {
    const std::vector<Element> children = all(name);
    return children.empty() ? Element() : children.front();
  }

  std::string_view text(const char* attribute = "value") const {
    const Json* value = member(attribute);
    if (value == nullptr || !value->is_string()) return {};
    return trim(value->get_ref<const std::string&>());
  }
  bool is(const char* attribute) const {
    const Json* value = member(attribute);
    return value != nullptr && value->is_boolean() && value->get<bool>();
  }
  // lldpd keeps 0 for what was not advertised.
  std::optional<uint16_t> number(const char* attribute = "value") const {
    const uint64_t value = parse_count(text(attribute)).value_or(0);
    if (value == 0 || value > std::numeric_limits<uint16_t>::max()) return std::nullopt;
    return static_cast<uint16_t>(value);
  }

 private:
  const Json* member(const char* name) const {
    return json_ != nullptr && json_->contains(name) ? &json_->at(name) : nullptr;
  }

  const Json* json_;
};

// lldpcli copies some control characters from a neighbour's frame into its strings as they are.
// That is not JSON, and one neighbour's name must not hide all the others.
std::string without_stray_bytes(std::string_view text) {
  std::string mended;
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    const bool is_stray = length == 0 || (length == 1 && text[0] < ' ' && text[0] != '\n');
    mended += is_stray ? kReplacementCharacter : text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return mended;
}

Result<Json> parse(std::string_view output, const char* root) {
  Json json = try_parse_json<Json>(without_stray_bytes(trim(output)));
  if (Element(&json)[root]) return json;
  return failure(Cause::malformed, "its output is not json0, which lldpd has from version 1.0");
}

Id id_of(Element element) {
  Id id{.text = std::string(element.text())};
  for (const auto& [word, kind] : kIdKinds) {
    if (word == element.text("type")) id.kind = kind;
  }
  return id;
}

// "00,80,C2"
std::vector<uint8_t> bytes_of(std::string_view text) {
  std::vector<uint8_t> bytes;
  for (const std::string_view digits : split(text, ',')) {
    bytes.push_back(static_cast<uint8_t>(parse_count(digits, 16).value_or(0)));
  }
  return bytes;
}

// "55 days, 00:25:58"
std::optional<std::chrono::seconds> age_of(std::string_view text) {
  const auto words = split(text, ' ');
  if (words.size() != 3) return std::nullopt;
  const auto clock = split(words[2], ':');
  if (clock.size() != 3) return std::nullopt;
  uint64_t total = 0;
  for (const auto& [digits, unit] :
       {std::pair(words[0], 86400), {clock[0], 3600}, {clock[1], 60}, {clock[2], 1}}) {
    const auto count = parse_count(digits);
    if (!count || digits.size() > 5) return std::nullopt;
    total += *count * unit;
  }
  return std::chrono::seconds(total);
}

Advertisement chassis_of(Element chassis) {
  Advertisement said{.chassis = id_of(chassis["id"]),
                     .system_name = std::string(chassis["name"].text()),
                     .system_description = std::string(chassis["descr"].text()),
                     .management_address = std::string(chassis["mgmt-ip"].text())};
  for (const Element capability : chassis.all("capability")) {
    const std::string_view type = capability.is("enabled") ? capability.text("type") : "";
    const int bit = type == "Bridge" ? lldp::kBridge : type == "Router" ? lldp::kRouter : 0;
    said.capabilities = said.capabilities.value_or(0) | bit;
    if (capability.text("type") == "Station") said.can_be_station = true;
  }
  return said;
}

Advertisement advertisement_of(Element interface) {
  Advertisement said = chassis_of(interface["chassis"]);
  const Element port = interface["port"];
  said.port = id_of(port["id"]);
  said.port_description = port["descr"].text();
  said.seconds_to_live = port["ttl"].number().value_or(0);
  said.max_frame_bytes = port["mfs"].number();
  for (const Element vlan : interface.all("vlan")) {
    if (vlan.is("pvid")) said.vlan = vlan.number("vlan-id");
    // lldpd lists the port's own VLAN even if the neighbour did not name it, but then nameless.
    const auto id = vlan.number("vlan-id");
    if (id && !vlan.text().empty()) said.named_vlans.insert(*id);
  }
  for (const Element tlv : interface["unknown-tlvs"].all("unknown-tlv")) {
    uint32_t organisation = 0;
    for (const uint8_t byte : bytes_of(tlv.text("oui"))) organisation = organisation << 8 | byte;
    said.add_extension(organisation, static_cast<uint8_t>(tlv.number("subtype").value_or(0)),
                       bytes_of(tlv.text()));
  }
  return said;
}

}  // namespace

Result<std::vector<Entry>> decode_neighbors(std::string_view output) {
  const Json json = TRY(parse(output, "lldp"));
  std::vector<Entry> entries;
  for (const Element interface : Element(&json)["lldp"].all("interface")) {
    if (interface.text("via") != "LLDP") continue;
    entries.push_back({std::string(interface.text("name")), advertisement_of(interface),
                       age_of(interface.text("age"))});
  }
  return entries;
}

Result<Advertisement> decode_chassis(std::string_view output) {
  const Json json = TRY(parse(output, "local-chassis"));
  return chassis_of(Element(&json)["local-chassis"]["chassis"]);
}

}  // namespace fabricscope::lldpcli
