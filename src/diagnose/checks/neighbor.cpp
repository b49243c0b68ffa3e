// The settings that both ends of a cable must agree on: MTU, VLAN, PFC and FEC.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/checks/rails.hpp"
#include "diagnose/checks/rules.hpp"
#include "diagnose/checks/words.hpp"
#include "fabricscope/text.hpp"
#include "formats/packet.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr std::string_view kNativeVlan = "fabric_neighbor_vlan_id";
constexpr std::string_view kFec = "fabric_link_fec_info";

// What the kernel's iboe_get_mtu leaves for headers, and the least that a full packet has: IPv4,
// UDP, the base transport header and the ICRC.
constexpr double kHeadroomBytes = 96;
constexpr double kHeaderBytes = 44;

constexpr double kPam4BytesPerSecond = 50e9 / 8;

// Only the switch's word counts, where hosts behind it are heard too.
std::vector<const Observation*> said(const LinkView& link, std::string_view metric) {
  const Cable cable = cable_of(link);
  std::vector<const Observation*> found;
  for (const Observation* one : link.all(metric)) {
    if (one->label("switch") == cable.switch_name &&
        one->label("switch_port") == cable.switch_port) {
      found.push_back(one);
    }
  }
  return found;
}

std::optional<double> said_level(const LinkView& link, std::string_view metric) {
  const auto found = said(link, metric);
  return found.empty() ? std::nullopt : std::optional(found.front()->last.real());
}

double largest_roce_packet(double mtu) {
  double payload = 4096;
  while (payload > 256 && payload + kHeadroomBytes > mtu) payload /= 2;
  return payload + kHeaderBytes;
}

// Some switches advertise 1500 whatever they forward.
bool has_received_larger(const LinkView& link, double frame) {
  const double packets = link.level("fabric_link_receive_packets_total").value_or(0);
  return link.level("fabric_link_receive_bytes_total").value_or(0) > packets * (frame + 22) &&
         packets > 0;
}

// The switch's figure may count headers or not, and is often far above every host's. So only an MTU
// above it is a fault.
void check_mtu(const LinkView& link, Report& report) {
  const auto mtu = link.level("fabric_link_mtu_bytes");
  const auto frame = said_level(link, "fabric_neighbor_mtu_bytes");
  if (!frame) return report.omit({"mtu_mismatch", link.place, "the neighbour names no frame size"});
  if (!mtu || *mtu <= *frame) return;
  const bool is_black_hole =
      largest_roce_packet(*mtu) > *frame && !has_received_larger(link, *frame);
  report.add({"mtu_mismatch", is_black_hole ? Severity::critical : Severity::warning, link.place,
              fmt::format("The MTU is {}, but the neighbour takes frames of {} bytes at most{}",
                          *mtu, *frame, is_black_hole ? ", so full RoCE packets are lost" : ""),
              "Raise the MTU of the switch's port, or lower this netdev's."});
}

std::string priorities_of(Readings::List series) {
  std::vector<std::string_view> on;
  for (const Observation* one : series) {
    if (one->last.real() != 0) on.push_back(one->label("priority"));
  }
  std::ranges::sort(on);
  if (on.empty()) return "no priority";
  return fmt::format("{} {}", on.size() == 1 ? "priority" : "priorities", fmt::join(on, ","));
}

void check_pfc(const LinkView& link, Report& report) {
  const Readings::List own = link.all("fabric_link_pfc_enabled");
  const auto other = said(link, "fabric_neighbor_pfc_enabled");
  if (own.empty() || other.empty()) {
    return report.omit(
        {"pfc_mismatch", link.place,
         own.empty() ? "the driver does not report PFC" : "the neighbour does not advertise PFC"});
  }
  if (priorities_of(own) == priorities_of(other)) return;
  report.add({"pfc_mismatch", Severity::warning, link.place,
              fmt::format("PFC is on for {} here, and for {} at the neighbour", priorities_of(own),
                          priorities_of(other)),
              "Make the same priorities lossless at both ends. `dcb pfc show` has this end's."});
}

// "192.0.2.1/24" is in "192.0.2.0/24".
std::string subnet_of(std::string_view text) {
  const size_t slash = text.find('/');
  auto address = packet::Address::parse(text.substr(0, slash));
  const auto bits = parse_count(text.substr(slash + 1));
  if (!address || !bits) return "";
  for (size_t bit = *bits; bit < 128; ++bit) {
    address->bytes.at(bit / 8) &= static_cast<uint8_t>(~(0x80U >> bit % 8));
  }
  return fmt::format("{}/{}", address->text(), *bits);
}

std::string untagged_subnet(const PortView& port) {
  return subnet_of(port.find(kAddress, "vlan", "") != nullptr
                       ? port.find(kAddress, "vlan", "")->label("address")
                       : "");
}

// Empty if nothing speaks against the tag.
std::string doubt_about_tag(const LinkView& link, std::string_view tag) {
  if (const auto native = said_level(link, kNativeVlan); native && parse_real(tag) == native) {
    return "the neighbour sends that VLAN untagged";
  }
  const auto named = said(link, "fabric_neighbor_vlans_info");
  // Some switches name the default VLAN, and no other.
  const std::string_view list = named.empty() ? "1" : named.front()->label("vlans");
  if (list == "1" || std::ranges::count(split(list, ','), tag) > 0) return "";
  return fmt::format("the neighbour's port has only VLAN {}", list);
}

// Rails often have a VLAN each. But on one switch, those of one subnet must share theirs.
std::string doubt_about_native(const NodeView& node, const PortView& port, const LinkView& link) {
  const auto native = said_level(link, kNativeVlan);
  const std::string subnet = untagged_subnet(port);
  if (!native || subnet.empty()) return "";
  int lead = 0;  // of those that differ over those that agree
  const LinkView* first = nullptr;
  const LinkView* differing = nullptr;
  for (const PortView& other : node.ports()) {
    if (untagged_subnet(other) != subnet) continue;
    for (const LinkView& peer : other.links) {
      const auto its = said_level(peer, kNativeVlan);
      if (!its || cable_of(peer).switch_name != cable_of(link).switch_name) continue;
      if (first == nullptr) first = &peer;
      if (its != native && differing == nullptr) differing = &peer;
      lead += its != native ? 1 : -1;
    }
  }
  // A tie is one fault, so one side has to be named.
  if (differing == nullptr || lead < 0 || (lead == 0 && differing != first)) return "";
  return fmt::format("The neighbour puts it in VLAN {}, but {}, also in {}, in VLAN {}", *native,
                     name_of(differing->place), subnet, *said_level(*differing, kNativeVlan));
}

void check_vlan(const NodeView& node, const PortView& port, const LinkView& link, Report& report) {
  if (said(link, kNativeVlan).empty() && said(link, "fabric_neighbor_vlans_info").empty()) {
    return report.omit({"vlan_mismatch", link.place, "the neighbour names no VLAN"});
  }
  std::string evidence = doubt_about_native(node, port, link);
  for (const Observation* address : port.all(kAddress)) {
    const std::string_view tag = address->label("vlan");
    if (tag.empty() || tag == "0") continue;  // 0 carries only a priority
    if (const std::string doubt = doubt_about_tag(link, tag); !doubt.empty()) {
      evidence =
          fmt::format("{} sends in VLAN {}, but {}", address->label("interface"), tag, doubt);
    }
  }
  if (evidence.empty()) return;
  report.add({"vlan_mismatch", Severity::warning, link.place, evidence,
              "Compare the VLANs of the switch's port with `ip -d link show`."});
}

bool is_strong(std::string_view fec) {
  return fec == "rs" || fec == "llrs";
}

// Both ends have the same mode, or there would be no link. Short copper and 100GBASE-LR4 need
// none, so being off is no fault in itself.
std::string doubt_about_fec(const NodeView& node, const PortView& port, const LinkView& link) {
  constexpr std::string_view kSpeed = "fabric_link_speed_bytes_per_second";
  const auto speed = link.level(kSpeed);
  const auto lanes = link.level("fabric_link_lanes");
  if (speed && lanes > 0 && *speed / *lanes >= kPam4BytesPerSecond) {
    return fmt::format("lanes of {} need RS", speed_text(*speed / *lanes));
  }
  if (link.rise("fabric_link_crc_errors_total") > 0) return "frames arrive damaged";
  std::vector<const PortView*> alike = rails_like(node, port);
  std::erase_if(alike, [&](const PortView* other) { return other->level(kSpeed) != speed; });
  const auto has_rs = [](const PortView& rail) { return is_strong(rail.label(kFec, "active")); };
  const size_t others = outnumbered_by(alike, has_rs);
  return others > 1 ? fmt::format("{} rails like it use RS", others) : "";
}

void check_fec(const NodeView& node, const PortView& port, const LinkView& link, Report& report) {
  const std::string_view active = link.label(kFec, "active");
  if (active.empty() || is_strong(active)) return;
  const std::string doubt = doubt_about_fec(node, port, link);
  if (doubt.empty()) return;
  report.add({"fec_mode", Severity::warning, link.place,
              fmt::format("FEC is {}, and {}", active, doubt),
              "Set RS at both ends, here with `ethtool --set-fec NETDEV encoding rs`."});
}

}  // namespace

void neighbor_rules(const NodeView& node, const Expectations& /*expected*/, Report& report) {
  for (const PortView& port : node.ports()) {
    if (port.is_virtual() || port.is_infiniband()) continue;
    for (const LinkView& link : port.links) {
      if (!link.is_up) continue;
      check_fec(node, port, link, report);
      if (link.find("fabric_neighbor_info") == nullptr) {
        for (const char* check : {"mtu_mismatch", "vlan_mismatch", "pfc_mismatch"}) {
          report.omit({check, link.place, "no neighbour is heard"});
        }
        continue;
      }
      check_mtu(link, report);
      check_vlan(node, port, link, report);
      check_pfc(link, report);
    }
  }
}

}  // namespace fabricscope::diagnose
