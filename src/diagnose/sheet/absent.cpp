// The ports that a sheet has and the node does not show.
#include <algorithm>

#include "diagnose/checks/known_ports.hpp"
#include "diagnose/sheet/comparison.hpp"
#include "diagnose/sheet/values.hpp"
#include "inventory/inventory.hpp"

namespace fabricscope::diagnose::sheet {
namespace {

std::string without_digits(std::string name) {
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  return name;
}

bool is_all_read(const NodeView& node) {
  return std::ranges::none_of(node.evidence.sources, [](const SourceReport& source) {
    return source.collector == "rdma" && source.state != State::up &&
           source.state != State::unsupported;
  });
}

bool is_for_management(const Row& row) {
  return row.is_management || sounds_like_management(row.port());
}

Filter device_filter(const Settings& settings) {
  return {settings.get(kIncludeDevices), settings.get(kExcludeDevices)};
}

// Empty unless the row names an RDMA device.
std::string device_in(const Row& row) {
  const std::string name = host_port_key(row.device.empty() ? row.port() : row.device);
  return sounds_like_rdma_device(name) ? name.substr(0, name.find('/')) : "";
}

}  // namespace

// A sheet also has ports that no collector watches, under names that only their owner knows. So
// one is called missing only where its name is like those that are here.
bool Comparison::is_surely_missing(const Row& row) const {
  const std::string shape = without_digits(host_port_key(row.port()));
  const auto is_alike = [&](const Socket& socket) {
    return std::ranges::count(socket.names, shape, without_digits) > 0;
  };
  // A Pod may have that port's netdev.
  const auto is_nameless = [this](const Socket& socket) {
    return socket.place.netdev.empty() && !is_listed(socket) &&
           !node_.port_at(socket.place)->is_virtual();
  };
  if (!is_all_read(node_)) return false;
  if (!device_in(row).empty()) return true;
  if (device_filter(expected_.settings) != Filter()) return false;
  return is_pci_address(row.port()) ||
         (std::ranges::any_of(sockets_, is_alike) && std::ranges::none_of(sockets_, is_nameless));
}

const KnownPort* Comparison::remembered(const Row& row) const {
  const std::string name = host_port_key(row.port());
  for (const KnownPort* known : missing_ports(expected_.known_ports, node_)) {
    const auto& [device, port, netdev] = known->place;
    const std::string numbered = fmt::format("{}/{}", device, port);
    for (const std::string& its : {netdev, device, numbered, known->pci_address}) {
      if (!device.empty() && host_port_key(its) == name) return known;
    }
  }
  return nullptr;
}

// Without a driver every row is missing, for one cause.
bool Comparison::report_all_missing() {
  const auto is_needed = [this](const Row& row) {
    const KnownPort* known = remembered(row);
    return !is_for_management(row) && (known == nullptr || !known->is_lent);
  };
  const auto count = std::ranges::count_if(sheet_.rows, is_needed);
  if (count < 2 || device_filter(expected_.settings) != Filter()) return false;
  std::erase_if(report_.findings, [](const Finding& one) { return one.check == "no_devices"; });
  report_.add({"missing_port",
               Severity::critical,
               {},
               fmt::format("The sheet has {} ports, and this node has no RDMA device", count),
               "See that the driver is loaded (`rdma link`), and that lspci shows the adapters."});
  return true;
}

void Comparison::report_unreached(const Row& row) {
  const bool is_all_heard =
      !sockets_.empty() && std::ranges::none_of(sockets_, [this](const Socket& socket) {
        return socket.heard.empty() && node_.link_at(socket.place)->is_up &&
               !node_.port_at(socket.place)->is_virtual();
      });
  report_.add(
      {is_all_heard ? "miswired" : "sheet_unverified",
       is_all_heard ? Severity::critical : Severity::unknown,
       {},
       fmt::format("No port is heard to lead to {} ({})", title_of(row.far), source_of(row)),
       "Look at that cable. With the node's port in the row, more can be told.",
       {.label = std::string(row.label)}});
}

void Comparison::report_absent(const Row& row) {
  if (is_for_management(row)) {
    return report_.omit(
        {"sheet", {}, fmt::format("{} of line {} is a management port", row.port(), row.line)});
  }
  if (row.port().empty()) return report_unreached(row);
  const KnownPort* known = remembered(row);
  const std::string device = known != nullptr ? known->place.device : device_in(row);
  if (!device.empty() && !device_filter(expected_.settings).passes(device)) {
    return report_.omit({"sheet", {device}, "devices.include or devices.exclude leaves it out"});
  }
  if (known != nullptr && known->is_lent) {
    return report_.omit(
        {"sheet", {device}, "a virtual machine or a Pod has the adapter to itself"});
  }
  // At the place of that adapter's own finding, which explains this one.
  if (known != nullptr && is_all_read(node_)) {
    return report_missing(row, place_of_missing(*known, node_));
  }
  const Cable cable = planned_cable(row);
  const auto renamed = std::ranges::find_if(sockets_, [&](const Socket& socket) {
    return row.far.is_named() && !is_listed(socket) && socket.hears(row.far);
  });
  if (renamed != sockets_.end()) {
    return report_.add(
        {"sheet_unclear", Severity::unknown, renamed->place,
         fmt::format("Line {} of the sheet calls the port to {} {}, which no port here is called",
                     row.line, title_of(row.far), row.port()),
         fmt::format("If that is this port, call it {} in the sheet.", port_name(renamed->place)),
         cable});
  }
  if (!is_surely_missing(row)) {
    return report_.add(
        {"sheet_unclear",
         Severity::unknown,
         {},
         fmt::format("Line {} of the sheet has {}, which is none of the ports that were read",
                     row.line, row.port()),
         "Name it by its netdev, RDMA device or PCI address; or give it the network "
         "`management`.",
         cable});
  }
  report_missing(row, device.empty() ? Place{.netdev = host_port_key(row.port())} : Place{device});
}

void Comparison::report_missing(const Row& row, const Place& place) {
  report_.add({"missing_port", Severity::critical, place,
               fmt::format("Line {} of the sheet has {}, and this node has no such port", row.line,
                           row.port()),
               "See whether lspci shows the adapter, and what the kernel's log says of it; or "
               "correct the sheet.",
               planned_cable(row)});
}

}  // namespace fabricscope::diagnose::sheet
