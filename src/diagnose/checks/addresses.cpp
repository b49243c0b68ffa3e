// Whether a port that has a link can be reached: its subnet manager, or its GIDs, routes and
// gateways.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/checks/rails.hpp"
#include "diagnose/checks/rules.hpp"
#include "diagnose/checks/words.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr std::string_view kGateway = "fabric_link_gateway_info";
constexpr std::string_view kGid = "fabric_rdma_port_gid_info";
constexpr std::string_view kRoutes = "fabric_link_routes";

constexpr double kStateActive = 4;

// With so many rails to go by, a difference is no choice.
constexpr size_t kConvincing = 3;

using Rails = std::vector<const PortView*>;

bool waits_for_manager(const PortView* port) {
  return port->level(kState) < kStateActive;
}

std::string describe_wait(const PortView& port) {
  const auto manager = port.level("fabric_rdma_port_subnet_manager_lid");
  return fmt::format("The link is up, but the port is {}{}",
                     port.level(kState) == 2 ? "in INIT" : "only ARMED",
                     manager > 0 ? fmt::format("; its last subnet manager had LID {}", *manager)
                                 : ", and no subnet manager has set it up");
}

// The LID cannot tell: a port keeps it when the manager dies, and so do its routes.
void check_subnet_manager(const NodeView& node, Report& report) {
  Rails waiting;
  size_t linked = 0;
  for (const PortView& port : node.ports()) {
    if (!port.is_infiniband() || !port.is_up || port.is_virtual()) continue;
    ++linked;
    if (port.find(kState) != nullptr && waits_for_manager(&port)) waiting.push_back(&port);
  }
  // A port that has just come up waits for the next sweep.
  const auto severity = [](const PortView& port) {
    return port.find(kState)->changes > 0 ? Severity::warning : Severity::critical;
  };
  if (linked > 1 && waiting.size() == linked) {
    return report.add(
        {"subnet_manager",
         severity(*waiting.front()),
         {},
         fmt::format("All {} InfiniBand ports have a link, and none is active", linked),
         "See with `sminfo` whether a subnet manager runs, and start one."});
  }
  for (const PortView* port : waiting) {
    report.add({"subnet_manager", severity(*port), port->place, describe_wait(*port),
                "See with `sminfo` whether a subnet manager runs, and read its log."});
  }
}

// Every port has a link-local GID, which no router forwards.
bool is_routable(const Observation* gid) {
  return !gid->label("address").starts_with("fe80:");
}

// The one that a job would name in NCCL_IB_GID_INDEX: the first for IPv4, else for IPv6.
const Observation* usable_gid(const PortView& port) {
  const auto rank = [](const Observation* gid) {
    return std::pair(gid->label("address").find(':') != std::string_view::npos,
                     parse_count(gid->label("index")));
  };
  const Observation* best = nullptr;
  for (const Observation* gid : port.all(kGid)) {
    if (!is_routable(gid) || gid->label("type") != "roce_v2") continue;
    if (best == nullptr || rank(gid) < rank(best)) best = gid;
  }
  return best;
}

// A capture has GIDs, and no addresses.
bool has_address(const PortView& port) {
  if (port.find(kRoutes) != nullptr) return port.find(kAddress) != nullptr;
  return std::ranges::any_of(port.all(kGid), is_routable);
}

// Not where Pods have the netdev or its virtual functions, nor below a bond or a bridge.
bool may_have_address(const NodeView& node, const PortView& port) {
  return port.device->functions.empty() && port.find("fabric_rdma_port_gids") != nullptr &&
         (!node.has("link") || port.find(kRoutes) != nullptr);
}

std::optional<Finding> address_without_gid(const PortView& port) {
  const Severity severity =
      port.find(kAddress, "gid", "roce_v2") != nullptr ? Severity::warning : Severity::critical;
  if (const Observation* bare = port.find(kAddress, "gid", "missing")) {
    return Finding{
        "missing_gid", severity, port.place,
        fmt::format("{} on {} has no GID", bare->label("address"), bare->label("interface")),
        "See in dmesg whether the GID table is full. Remove the address and add it again."};
  }
  if (usable_gid(port) != nullptr) return std::nullopt;
  for (const Observation* gid : port.all(kGid)) {
    // A capture may lack the type of the entry beside it.
    if (!is_routable(gid) || port.find(kGid, "type", "") != nullptr) continue;
    return Finding{"missing_gid", severity, port.place,
                   fmt::format("{} has a GID for RoCE v1 only", gid->label("address")),
                   "Turn RoCE v2 on in the adapter's driver or firmware."};
  }
  return std::nullopt;
}

std::optional<Finding> no_address(const NodeView& node, const PortView& port, Rails rails) {
  if (has_address(port) || !may_have_address(node, port)) return std::nullopt;
  const std::string next =
      "Give the netdev its address. If it needs none, name it in "
      "checks.unused_ports.";
  if (const auto lost = port.ended(kAddress); !lost.empty()) {
    return Finding{"missing_gid", Severity::critical, port.place,
                   fmt::format("It has lost the address {}, and with that its RoCE v2 GID",
                               lost.front()->label("address")),
                   next};
  }
  std::erase_if(rails, [&](const PortView* rail) { return !may_have_address(node, *rail); });
  const size_t others = outnumbered_by(rails, has_address);
  if (others == 0) return std::nullopt;
  return Finding{
      "missing_gid", others >= kConvincing ? Severity::critical : Severity::warning, port.place,
      fmt::format("It has no IP address, and so no routable RoCE v2 GID, unlike {}",
                  others == 1 ? "the other rail" : fmt::format("{} other rails", others)),
      next};
}

// A GID that is made anew while a queue pair holds the old one gets another index.
void check_gid_index(const PortView& port, Rails rails, Report& report) {
  const Observation* own = usable_gid(port);
  if (own == nullptr) return;
  std::erase_if(rails, [](const PortView* rail) { return usable_gid(*rail) == nullptr; });
  for (const PortView* model : rails) {
    const std::string_view index = usable_gid(*model)->label("index");
    const size_t others = outnumbered_by(
        rails, [&](const PortView& rail) { return usable_gid(rail)->label("index") == index; });
    if (index == own->label("index") || others < 2) continue;
    return report.add(
        {"gid_index", Severity::warning, port.place,
         fmt::format("The RoCE v2 GID of {} has index {}, but {} on {} other rails",
                     own->label("address"), own->label("index"), index, others),
         "Unset NCCL_IB_GID_INDEX, or end the port's users and add the address anew."});
  }
}

// A flat network has no gateway, and of two rails one may have the node's default route.
void check_routes(const PortView& port, Rails rails, Report& report) {
  const auto is_unaddressed = [](const PortView* rail) {
    return rail->find(kRoutes) == nullptr || rail->find(kAddress) == nullptr;
  };
  if (is_unaddressed(&port) || port.find(kGateway) != nullptr) return;
  std::erase_if(rails, is_unaddressed);
  const size_t others =
      outnumbered_by(rails, [](const PortView& rail) { return rail.find(kGateway) != nullptr; });
  const bool has_none = port.level(kRoutes) == 0;
  if (!has_none && others < 2) return;
  report.add({"missing_route", others >= kConvincing ? Severity::critical : Severity::warning,
              port.place,
              has_none ? fmt::format("It has {}, but no route", port.label(kAddress, "address"))
                       : fmt::format("It has no route to a gateway, unlike {} other rails", others),
              "Compare its routes with another rail's in `ip route show table all`."});
}

void check_gateways(const PortView& port, Report& report) {
  const Readings::List gateways = port.all(kGateway);
  std::vector<std::string_view> failed;
  for (const Observation* gateway : gateways) {
    if (gateway->label("state") == "failed") failed.push_back(gateway->label("gateway"));
  }
  if (!failed.empty()) {
    report.add({"gateway",
                failed.size() == gateways.size() ? Severity::critical : Severity::warning,
                port.place,
                fmt::format("The gateway {} does not answer when asked for its MAC address",
                            fmt::join(failed, ", ")),
                "See that the switch's port has that address, or is in the VLAN that has it."});
  } else if (!gateways.empty() && port.find(kGateway, "state", "resolved") == nullptr) {
    report.omit({"gateway", port.place, "nothing was sent to it lately; `probe` would"});
  }
}

}  // namespace

void address_rules(const NodeView& node, const Expectations& /*expected*/, Report& report) {
  check_subnet_manager(node, report);
  for (const PortView& port : node.ports()) {
    if (port.device == nullptr || port.is_virtual() || port.is_infiniband() || !port.is_up ||
        port.network() == "other") {
      continue;
    }
    const Rails rails = rails_like(node, port);
    auto missing = address_without_gid(port);
    if (!missing) missing = no_address(node, port, rails);
    if (missing) {
      report.add(std::move(*missing));
    } else if (!has_address(port)) {
      report.omit({"missing_gid", port.place, "it shows no address of the host's"});
    }
    check_gid_index(port, rails, report);
    check_routes(port, rails, report);
    check_gateways(port, report);
  }
}

}  // namespace fabricscope::diagnose
