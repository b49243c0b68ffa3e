#include "collectors/neighbors/networks.hpp"

#include <ifaddrs.h>
#include <netinet/in.h>

#include <algorithm>

#include "collectors/neighbors/settings.hpp"
#include "collectors/pci/path.hpp"
#include "collectors/pci/platform.hpp"
#include "fabricscope/text.hpp"
#include "inventory/inventory.hpp"

namespace fabricscope::neighbors {
namespace {

using packet::Address;

constexpr Duration kGpuSearchInterval = 10min;

// The first that matches decides, so that exceptions can be made to a broad scale-out rule.
constexpr std::pair<const Setting<TextList>*, Network> kRules[] = {
    {&kOther, Network::other}, {&kStorage, Network::storage}, {&kScaleOut, Network::scale_out}};

struct Subnet {
  static std::optional<Subnet> parse(std::string_view text) {
    const size_t slash = text.find('/');
    if (slash == text.npos) return std::nullopt;
    const auto base = Address::parse(text.substr(0, slash));
    const auto bits = parse_count(text.substr(slash + 1));
    if (!base || !bits || *bits > (base->version == 4 ? 32 : 128)) return std::nullopt;
    return Subnet{*base, *bits};
  }

  bool contains(const Address& address) const {
    for (size_t bit = 0; bit < bits; ++bit) {
      const int differing = address.bytes.at(bit / 8) ^ base.bytes.at(bit / 8);
      if ((differing & 0x80 >> bit % 8) != 0) return false;
    }
    return address.version == base.version;
  }

  Address base;
  size_t bits;
};

bool any_netdev(const Port& port, const auto& holds) {
  return (!port.netdev.name.empty() && holds(port.netdev)) ||
         std::ranges::any_of(port.uppers, holds);
}

bool carries(const Port& port, std::optional<uint32_t> index) {
  return any_netdev(port, [&](const sys::Interface& netdev) { return netdev.index == index; });
}

bool is_called(const Port& port, const TextList& patterns) {
  const auto matches = [&](const std::string& name) {
    return !name.empty() && matches_any(patterns, name);
  };
  return matches(port.device) || matches(port.device + "/" + port.number) ||
         matches(port.pci_address) ||
         any_netdev(port, [&](const sys::Interface& netdev) { return matches(netdev.name); });
}

bool obeys(const Port& port, const std::string& rule, const Surroundings& surroundings) {
  const auto subnet = Subnet::parse(rule);
  if (!subnet) return is_called(port, {rule});
  return any_netdev(port, [&](const sys::Interface& netdev) {
    const auto own = surroundings.addresses.find({netdev.name, subnet->base.version});
    return own != surroundings.addresses.end() &&
           std::ranges::any_of(own->second, std::bind_front(&Subnet::contains, *subnet));
  });
}

std::optional<Membership> by_rule(const Port& port, const Settings& settings,
                                  const Surroundings& surroundings) {
  for (const auto& [setting, network] : kRules) {
    for (const std::string& rule : settings.get(*setting)) {
      if (obeys(port, rule, surroundings)) return Membership{network, setting->key};
    }
  }
  if (settings.get(kScaleOut).empty()) return std::nullopt;
  return Membership{Network::other, "no rule names it"};
}

std::string root_port_of(const std::string& pci_path) {
  const std::vector<std::string> folders = pci::folders_to_root(pci_path);
  return folders.empty() ? "" : folders.back();
}

// The ports that no rule and no default has claimed yet.
class Undecided {
 public:
  Undecided(const std::vector<Port>& ports, std::vector<std::optional<Membership>>& decided)
      : ports_(ports), decided_(decided) {}

  size_t count(const auto& holds) const {
    size_t found = 0;
    for (size_t i = 0; i < ports_.size(); ++i) found += !decided_[i] && holds(ports_[i]) ? 1 : 0;
    return found;
  }
  void claim(Membership membership, const auto& holds) {
    for (size_t i = 0; i < ports_.size(); ++i) {
      if (!decided_[i] && holds(ports_[i])) decided_[i] = membership;
    }
  }
  // A node with one network has its default route and all else on that one.
  void claim_unless_all(Membership membership, const auto& holds) {
    if (count(std::not_fn(holds)) > 0) claim(membership, holds);
  }

 private:
  const std::vector<Port>& ports_;
  std::vector<std::optional<Membership>>& decided_;
};

void apply_host_defaults(Undecided& rest, const Settings& settings,
                         const Surroundings& surroundings) {
  if (settings.get(kStorage).empty()) {
    rest.claim({Network::storage, "its name"},
               [](const Port& port) { return is_called(port, {"stor*"}); });
  }
  rest.claim_unless_all({Network::other, "no RDMA device"},
                        [](const Port& port) { return port.device.empty(); });
  rest.claim_unless_all({Network::other, "a virtual function"},
                        [](const Port& port) { return port.is_virtual; });
  rest.claim_unless_all({Network::other, "the default route"}, [&](const Port& port) {
    return carries(port, surroundings.default_route);
  });

  // A node built for GPUDirect puts each rail's adapter on its GPU's PCIe switch, and those for
  // storage near the processors. Where that is not true of most ports, it says nothing.
  const auto has_no_gpu = [&](const Port& port) {
    return !surroundings.gpu_root_ports.contains(root_port_of(port.pci_path));
  };
  if (rest.count(has_no_gpu) < rest.count(std::not_fn(has_no_gpu))) {
    const Network network = settings.get(kStorage).empty() ? Network::storage : Network::other;
    rest.claim({network, "no GPU on its PCIe switch"}, has_no_gpu);
  }
}

Address address_in(const sockaddr* any) {
  const auto of = [](const auto& raw) {
    return Address::of({reinterpret_cast<const uint8_t*>(&raw), sizeof raw});
  };
  const int family = any == nullptr ? AF_UNSPEC : any->sa_family;
  if (family == AF_INET) return of(reinterpret_cast<const sockaddr_in*>(any)->sin_addr);
  if (family != AF_INET6) return {};
  // A link-local address is on every port, and comes back before the others.
  const in6_addr& address = reinterpret_cast<const sockaddr_in6*>(any)->sin6_addr;
  return IN6_IS_ADDR_LINKLOCAL(&address) ? Address() : of(address);
}

Result<Surroundings::Addresses> own_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) < 0) return system_failure(errno);
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  Surroundings::Addresses addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const std::string_view label = entry->ifa_name;  // eth0, or eth0:1
    if (const Address address = address_in(entry->ifa_addr)) {
      addresses[{std::string(label.substr(0, label.find(':'))), address.version}].push_back(
          address);
    }
  }
  return addresses;
}

bool has_subnet_rule(const Settings& settings) {
  return std::ranges::any_of(kRules, [&](const auto& rules) {
    return std::ranges::any_of(settings.get(*rules.first),
                               [](const auto& rule) { return Subnet::parse(rule).has_value(); });
  });
}

}  // namespace

std::string_view name_of(Network network) {
  return network == Network::scale_out ? "scale-out"
         : network == Network::storage ? "storage"
                                       : "other";
}

Result<void> check_network_rule(std::string_view rule) {
  if (Subnet::parse(rule)) return {};
  const std::string_view head = rule.substr(0, rule.find('/'));
  const bool is_dotted = head.find_first_not_of("0123456789.*") == head.npos && head != "*";
  if (is_dotted || Address::parse(head)) {
    return failure(Cause::malformed, R"("{}" is no subnet; write one as 10.1.0.0/16 or fd00::/64)",
                   printable(rule));
  }
  return check_pattern(rule);
}

std::vector<Membership> classify(const Machine& machine, const Settings& settings,
                                 const Surroundings& surroundings) {
  std::vector<std::optional<Membership>> decided;
  decided.reserve(machine.ports.size());
  for (const Port& port : machine.ports) decided.push_back(by_rule(port, settings, surroundings));

  Undecided rest(machine.ports, decided);
  if (machine.role == Role::host) {
    apply_host_defaults(rest, settings, surroundings);
  } else {
    rest.claim({Network::other, "the management port"},
               [](const Port& port) { return is_called(port, {"eth0", "mgmt*"}); });
  }
  std::vector<Membership> memberships;
  memberships.reserve(decided.size());
  for (const auto& one : decided) {
    memberships.push_back(one.value_or(Membership{Network::scale_out, "the default"}));
  }
  return memberships;
}

std::set<std::string> gpu_root_ports(const std::string& sysfs) {
  std::set<std::string> roots;
  for (const std::string& gpu : pci::gpu_folders(sysfs)) roots.insert(root_port_of(gpu));
  roots.erase("");
  return roots;
}

std::vector<Membership> Networks::of(const Machine& machine, const Context& context, Batch& batch) {
  if (const auto looked = look_around(machine, context); !looked) {
    batch.report(looked.error().within("routes and addresses, which tell a port's network"));
  }
  std::vector<Membership> memberships = classify(machine, context.settings, surroundings_);
  std::map<std::string, Membership> now;
  for (size_t i = 0; i < memberships.size(); ++i) {
    const Port& port = machine.ports[i];
    const std::string key = port.device + "/" + port.number;
    if (port.link == Link::away && before_.contains(key)) memberships[i] = before_.at(key);
    now.emplace(key, memberships[i]);
  }
  before_ = std::move(now);
  return memberships;
}

Result<void> Networks::look_around(const Machine& machine, const Context& context) {
  // GPUs are only added: one that falls off the bus does not turn its rail into a storage port.
  if (!gpus_sought_at_ || context.clock.now() - *gpus_sought_at_ >= kGpuSearchInterval) {
    surroundings_.gpu_root_ports.merge(gpu_root_ports(context.inventory.sysfs));
    gpus_sought_at_ = context.clock.now();
  }
  // Likewise a port keeps its last addresses, which a network manager takes away with the carrier.
  if (has_subnet_rule(context.settings)) {
    Surroundings::Addresses addresses = TRY(own_addresses());
    addresses.merge(surroundings_.addresses);
    std::erase_if(addresses, [&](const auto& entry) {
      const auto is_it = [&](const auto& netdev) { return netdev.name == entry.first.first; };
      return std::ranges::none_of(machine.ports,
                                  [&](const Port& port) { return any_netdev(port, is_it); });
    });
    surroundings_.addresses = std::move(addresses);
  }

  // And a rail that takes the default route over from a dead link is still a rail.
  const auto carriers = [&](bool up) {
    return std::ranges::count_if(machine.ports, [&](const Port& port) {
      return carries(port, surroundings_.default_route) && (port.link == Link::up) == up;
    });
  };
  if (carriers(false) > 0 && carriers(true) == 0) return {};

  if (!rtnetlink_) rtnetlink_ = TRY(sys::Rtnetlink::open());
  // IPv6 comes second, since any router's advertisement on a rail makes a default route.
  for (const uint8_t family : std::array<uint8_t, 2>{AF_INET, AF_INET6}) {
    if (const auto netdev = rtnetlink_->default_route(family)) {
      // A change counts on its second pass: the link may have died since the ports were surveyed.
      const bool has_lasted = std::exchange(last_route_, netdev) == netdev;
      if (has_lasted || !surroundings_.default_route) surroundings_.default_route = netdev;
      break;
    }
  }
  return {};
}

}  // namespace fabricscope::neighbors
