#include "diagnose/checks/view.hpp"

#include <algorithm>

#include "diagnose/natural_order.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr std::string_view kDeviceInfo = "fabric_rdma_device_info";
constexpr std::string_view kPortInfo = "fabric_rdma_port_info";

// A netdev that has one of these is the end of a cable.
constexpr std::string_view kSignsOfACable[] = {"fabric_link_up", "fabric_optics_info",
                                               "fabric_mlxlink_bit_error_ratio",
                                               "fabric_neighbor_entries"};

constexpr double kStateDown = 1;

Readings::List named(const std::vector<const Observation*>& sorted, std::string_view metric) {
  return std::ranges::equal_range(
      sorted, metric, {}, [](const Observation* one) { return std::string_view(one->name); });
}

Place labelled_place(const Observation& observation) {
  return {std::string(observation.label("device")), std::string(observation.label("port")),
          std::string(observation.label("netdev"))};
}

void settle(PortView& port) {
  const Observation* state = port.find("fabric_rdma_port_state");
  port.is_up =
      state != nullptr ? state->last.real() > kStateDown : port.level("fabric_link_up") == 1;
  const bool was_down = state != nullptr && state->first.real() <= kStateDown;
  for (LinkView& link : port.links) {
    const Observation* carrier = link.find("fabric_link_up");
    // IPoIB's netdev can be down, or unused, on a port that works.
    const bool goes_by_carrier = carrier != nullptr && !port.is_infiniband();
    link.is_up = goes_by_carrier ? carrier->last.real() == 1 : port.is_up;
    link.came_up = link.is_up && (goes_by_carrier ? carrier->first.real() == 0 : was_down);
  }
}

}  // namespace

Readings::List Readings::all(std::string_view metric) const {
  return named(current_, metric);
}

Readings::List Readings::ended(std::string_view metric) const {
  return named(ended_, metric);
}

const Observation* Readings::find(std::string_view metric) const {
  const List found = all(metric);
  return found.empty() ? nullptr : found.front();
}

const Observation* Readings::find(std::string_view metric, std::string_view label,
                                  std::string_view value) const {
  for (const Observation* one : all(metric)) {
    if (one->label(label) == value) return one;
  }
  return nullptr;
}

std::optional<double> Readings::level(std::string_view metric) const {
  const Observation* found = find(metric);
  return found != nullptr ? std::optional(found->last.real()) : std::nullopt;
}

std::string_view Readings::label(std::string_view metric, std::string_view label_name) const {
  const Observation* found = find(metric);
  return found != nullptr ? found->label(label_name) : std::string_view();
}

std::optional<double> Readings::rise(std::string_view metric) const {
  std::optional<double> sum;
  for (const Observation* one : all(metric)) sum = sum.value_or(0) + one->rise;
  return sum;
}

void Readings::add(const Observation& observation) {
  (observation.current ? current_ : ended_).push_back(&observation);
}

bool PortView::is_infiniband() const {
  return label(kPortInfo, "link_layer") == "InfiniBand";
}

bool PortView::is_virtual() const {
  return device != nullptr && device->is_virtual();
}

std::string_view PortView::network() const {
  return label("fabric_neighbor_entries", "network");
}

std::string_view DeviceView::info(std::string_view label_name) const {
  const List known = is_present() ? all(kDeviceInfo) : ended(kDeviceInfo);
  return known.empty() ? std::string_view() : known.front()->label(label_name);
}

bool DeviceView::is_present() const {
  return find(kDeviceInfo) != nullptr;
}

bool DeviceView::is_virtual() const {
  return info("function") == "vf" || info("function") == "sf";
}

const Observation* speed_of(const PortView& port, const LinkView& link) {
  const Observation* own = link.find("fabric_link_speed_bytes_per_second");
  if (port.links.size() > 1 || (own != nullptr && !port.is_infiniband())) return own;
  return port.find("fabric_rdma_port_speed_bytes_per_second");
}

// On Ethernet, a port's width is made up to fit its speed.
const Observation* width_of(const PortView& port, const LinkView& link) {
  return port.is_infiniband() ? port.find("fabric_rdma_port_width_lanes")
                              : link.find("fabric_link_lanes");
}

std::optional<double> pre_fec_ber_of(const LinkView& link) {
  const auto errors = link.rise("fabric_link_fec_bit_errors_total");
  const auto bits = link.rise("fabric_link_fec_bit_times_total");
  if (errors && bits > 0) return *errors / *bits;
  // mlxlink runs less often than most windows are long.
  return link.level("fabric_link_pre_fec_error_ratio");
}

NodeView::NodeView(const Evidence& whole) : evidence(whole) {
  list_devices();
  list_ports();
  list_links();
  for (const Observation& observation : evidence.observations) distribute(observation);
  for (PortView& port : ports_) settle(port);
  for (DeviceView& device : devices_) {
    const auto parent = device_by_name_.find(device.info("parent"));
    if (parent == device_by_name_.end() || parent->second == &device) continue;
    device.parent = parent->second;
    parent->second->functions.push_back(&device);
  }
}

void NodeView::list_devices() {
  ByName<DeviceView> found;
  for (const Observation& info : evidence.named(kDeviceInfo)) {
    const std::string name(info.label("device"));
    if (!name.empty()) found[name].place.device = name;
  }
  devices_ = values_of(std::move(found));
  for (DeviceView& device : devices_) device_by_name_[device.place.device] = &device;
}

void NodeView::list_ports() {
  ByName<PortView> found;
  for (const Observation& info : evidence.named(kPortInfo)) {
    const Place place = labelled_place(info);
    if (info.current) found[place.device + '/' + place.port].place = place;
  }
  // A netdev without RDMA stands for itself, and so does any while `rdma` is off.
  const bool knows_ports = has("rdma");
  for (const Observation& link : evidence.named("fabric_link_up")) {
    const Place place = labelled_place(link);
    if (!link.current || (knows_ports && !place.device.empty())) continue;
    const bool is_alone = place.device.empty();
    found[is_alone ? '~' + place.netdev : place.device + '/' + place.port].place = place;
  }
  ports_ = values_of(std::move(found));
  for (PortView& port : ports_) {
    const auto& [device, number, netdev] = port.place;
    if (!netdev.empty()) port_by_netdev_.emplace(netdev, &port);
    if (device.empty()) continue;
    port_by_name_[{device, number}] = &port;
    if (const auto above = device_by_name_.find(device); above != device_by_name_.end()) {
      port.device = above->second;
      above->second->ports.push_back(&port);
    }
  }
}

void NodeView::list_links() {
  for (const std::string_view sign : kSignsOfACable) {
    for (const Observation& observation : evidence.named(sign)) {
      const Place place = labelled_place(observation);
      PortView* port = port_of(place.device, place.port, place.netdev);
      if (port == nullptr || !observation.current) continue;
      if (std::ranges::count(port->links, place, &LinkView::place) > 0) continue;
      port->links.emplace_back().place = place;
      if (!place.netdev.empty()) port_by_netdev_.emplace(place.netdev, port);
    }
  }
  for (PortView& port : ports_) {
    if (port.links.empty()) port.links.emplace_back().place = port.place;
  }
}

void NodeView::distribute(const Observation& observation) {
  const std::string_view device = observation.label("device");
  const std::string_view netdev = observation.label("netdev");
  std::string_view number = observation.label("port");
  if (!device.empty() && number.empty()) {
    const auto found = device_by_name_.find(device);
    DeviceView* whole = found != device_by_name_.end() ? found->second : nullptr;
    if (whole != nullptr) whole->add(observation);
    // In switchdev mode a device keeps its first port's counters as its own.
    if (!observation.name.starts_with("fabric_rdma_") || !observation.is_counter()) return;
    number = "1";
    if (whole != nullptr && !whole->ports.empty()) number = whole->ports.front()->place.port;
  }
  PortView* port = port_of(device, number, netdev);
  if (port == nullptr) return;
  port->add(observation);
  for (LinkView& link : port->links) {
    if (link.place.netdev == netdev) link.add(observation);
  }
}

PortView* NodeView::port_of(std::string_view device, std::string_view port,
                            std::string_view netdev) const {
  if (device.empty()) {
    const auto found = port_by_netdev_.find(netdev);
    return found != port_by_netdev_.end() ? found->second : nullptr;
  }
  const auto found = port_by_name_.find({device, port});
  return found != port_by_name_.end() ? found->second : nullptr;
}

const DeviceView* NodeView::device_at(const Place& place) const {
  const auto found = device_by_name_.find(place.device);
  return found != device_by_name_.end() ? found->second : nullptr;
}

const PortView* NodeView::port_at(const Place& place) const {
  return port_of(place.device, place.port, place.netdev);
}

const LinkView* NodeView::link_at(const Place& place) const {
  const PortView* port = port_at(place);
  if (port == nullptr) return nullptr;
  if (port->links.size() == 1) return &port->links.front();
  for (const LinkView& link : port->links) {
    if (link.place.netdev == place.netdev) return &link;
  }
  return nullptr;
}

bool NodeView::has_no_device() const {
  const auto count = evidence.named("fabric_rdma_devices");
  return !count.empty() && count.front().last.real() == 0;
}

bool NodeView::has(std::string_view collector) const {
  return std::ranges::any_of(evidence.sources, [&](const SourceReport& source) {
    return source.collector == collector && source.state == State::up;
  });
}

}  // namespace fabricscope::diagnose
