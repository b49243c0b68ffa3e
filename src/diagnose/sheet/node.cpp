#include "diagnose/sheet/node.hpp"

#include "diagnose/sheet/values.hpp"

namespace fabricscope::diagnose::sheet {
namespace {

std::vector<Heard> heard_at(const LinkView& link) {
  std::vector<Heard> heard;
  for (const Observation* one : link.all("fabric_neighbor_info")) {
    heard.insert(one->label("kind") == "switch" ? heard.begin() : heard.end(),
                 {{one->label("switch"), one->label("switch_port"), one->label("switch_id")},
                  one->label("switch_port_id"),
                  one->label("switch_port_description")});
  }
  return heard;
}

}  // namespace

std::vector<Socket> sockets_of(const NodeView& node) {
  std::vector<Socket> sockets;
  for (const PortView& port : node.ports()) {
    const std::string_view address = port.device != nullptr ? port.device->info("pci_address") : "";
    // A subfunction has its parent's address.
    const bool has_address = port.device != nullptr && port.device->info("function") != "sf";
    for (const LinkView& link : port.links) {
      Socket socket{link.place,
                    {host_port_key(link.place.netdev), host_port_key(port.place.netdev)},
                    heard_at(link)};
      for (const std::string_view adapter :
           {std::string_view(port.place.device), has_address ? address : ""}) {
        if (adapter.empty()) continue;
        socket.names.push_back(host_port_key(adapter));
        socket.names.push_back(host_port_key(adapter) + '/' + port.place.port);
      }
      std::erase(socket.names, "");
      sockets.push_back(std::move(socket));
    }
  }
  return sockets;
}

std::optional<double> gigabits_at(const Place& place, const NodeView& node) {
  const PortView* port = node.port_at(place);
  const LinkView* link = node.link_at(place);
  if (port == nullptr || link == nullptr || !link->is_up) return std::nullopt;
  const Observation* speed = speed_of(*port, *link);
  if (speed == nullptr || speed->last.real() <= 0) return std::nullopt;
  return speed->last.real() * 8 / 1e9;
}

}  // namespace fabricscope::diagnose::sheet
