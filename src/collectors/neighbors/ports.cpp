#include "collectors/neighbors/ports.hpp"

#include <net/if.h>
#include <net/if_arp.h>

#include <algorithm>

#include "collectors/neighbors/settings.hpp"
#include "fabricscope/text.hpp"
#include "inventory/netdevs.hpp"
#include "inventory/ports.hpp"

namespace fabricscope::neighbors {
namespace {

constexpr size_t kMaxSwitchPorts = 1024;
constexpr size_t kMaxUppers = 64;
constexpr std::string_view kUpperPrefix = "upper_";

std::string net_class(const Context& context) {
  return context.inventory.sysfs + "/class/net";
}

// What SONiC and Cumulus Linux call their front panel's ports.
TextList front_panel_names() {
  return {"Ethernet[0-9]*", "swp[0-9]*"};
}

bool has_front_panel(const Context& context) {
  const auto folder = sys::Directory::open(net_class(context));
  const TextList names = front_panel_names();
  return folder && std::ranges::any_of(folder->list().value_or({}), [&](const auto& entry) {
           return matches_any(names, entry.name);
         });
}

Role role_of(const Context& context) {
  const std::string role = context.settings.get(kRole);
  if (role != "auto") return role == "switch" ? Role::switch_ : Role::host;
  return context.inventory.devices.empty() && has_front_panel(context) ? Role::switch_ : Role::host;
}

MoreNetdevs further_netdevs(const Context& context, Role role) {
  MoreNetdevs more{context.settings.get(kNetdevs)};
  if (role == Role::host) return more;
  more.limit = kMaxSwitchPorts;
  if (has_front_panel(context)) {
    std::ranges::copy(front_panel_names(), std::back_inserter(more.patterns));
  }
  if (more.patterns.empty()) more.patterns = {"*"};
  return more;
}

void add_uppers(const sys::Directory& netdev, std::vector<sys::Interface>& uppers) {
  for (const auto& entry : netdev.list().value_or({})) {
    if (!entry.name.starts_with(kUpperPrefix) || uppers.size() > kMaxUppers) continue;
    const auto upper = netdev.folder(entry.name);
    if (!upper) continue;
    uppers.push_back({entry.name.substr(kUpperPrefix.size()),
                      static_cast<uint32_t>(upper->count("ifindex").value_or(0))});
    add_uppers(*upper, uppers);
  }
}

// `carrier` would wait for the RTNL lock, and these two do not.
Link link_of(const sys::Directory& netdev) {
  const std::string flags = netdev.text("flags").value_or("0x0");
  if ((parse_count(std::string_view(flags).substr(2), 16).value_or(0) & IFF_UP) == 0) {
    return Link::disabled;
  }
  return netdev.text("operstate").value_or("").ends_with("down") ? Link::no_carrier : Link::up;
}

Port port_of(const Device& device, const std::string& number) {
  return {.device = device.name,
          .number = number,
          .device_path = device.path,
          .pci_address = device.pci_address,
          .pci_path = device.pci_path,
          .driver = device.driver,
          .is_virtual = device.is_virtual()};
}

void add_ethernet(const Context& context, const Netdev& netdev, std::vector<Port>& ports) {
  const auto folder = sys::Directory::open(netdev.path);
  if (!folder || folder->count("type").value_or(0) != ARPHRD_ETHER) return;
  if (netdev.device.empty() && folder->folder("bridge")) return;

  const auto& devices = context.inventory.devices;
  const auto device = std::ranges::find(devices, netdev.device, &Device::name);
  Port port = device == devices.end() ? Port() : port_of(*device, netdev.port);
  port.netdev = {netdev.name, netdev.index};
  port.path = netdev.path;
  if (port.driver.empty()) port.driver = folder->link_name("device/driver").value_or("");
  if (folder->folder("device/physfn")) port.is_virtual = true;
  add_uppers(*folder, port.uppers);
  port.is_bridged =
      folder->folder("brport") || folder->link_name("master").value_or("") == "ovs-system";
  port.link = link_of(*folder);
  ports.push_back(std::move(port));
}

// InfiniBand ports, and those that a Pod has taken. A rail that cannot be heard is still a rail.
void add_others(const Context& context, const Device& device, std::vector<Port>& ports) {
  const auto folder = sys::Directory::open(device.path);
  if (!folder || device.is_virtual()) return;
  for (const auto& [number, netdev] : ports_of(device).value_or({})) {
    if (matches_any(context.settings.get(kExcludeNetdevs), netdev)) continue;
    const std::string layer = folder->text(fmt::format("ports/{}/link_layer", number)).value_or("");
    const auto here = sys::Directory::open(fmt::format("{}/{}", net_class(context), netdev));
    const bool has_netdev = !device.tenant && !netdev.empty() && here;
    const bool has_lost_netdev =
        !has_netdev && (device.tenant || !netdev.empty() || netdev_is_away(device.path));

    Port port = port_of(device, number);
    port.is_infiniband = layer == "InfiniBand";
    if (!port.is_infiniband && (layer != "Ethernet" || !has_lost_netdev)) continue;
    if (has_netdev) {
      port.netdev = {netdev, static_cast<uint32_t>(here->count("ifindex").value_or(0))};
      add_uppers(*here, port.uppers);
    }
    // An InfiniBand port can be asked without its netdev.
    if (!port.is_infiniband || (device.tenant && device.tenant->exclusive)) port.link = Link::away;
    ports.push_back(std::move(port));
  }
}

}  // namespace

std::string Port::name() const {
  return printable(netdev.name.empty() ? device + "/" + number : netdev.name);
}

Machine survey(const Context& context, Batch& batch) {
  Machine machine{role_of(context)};
  for (const auto& netdev :
       covered_netdevs(context, batch, further_netdevs(context, machine.role))) {
    add_ethernet(context, netdev, machine.ports);
  }
  for (const Device& device : context.inventory.devices) add_others(context, device, machine.ports);
  for (Port& port : machine.ports) {
    if (port.uppers.size() <= kMaxUppers) continue;
    port.uppers.resize(kMaxUppers);
    batch.report(failure(Cause::limit, "{}: has over {} netdevs above it; the rest are left out",
                         port.name(), kMaxUppers));
  }
  return machine;
}

}  // namespace fabricscope::neighbors
