// Evidence sorted by device, port and cable, which is how rules want it. It points into the
// Evidence.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "diagnose/checks/finding.hpp"
#include "diagnose/evidence.hpp"

namespace fabricscope::diagnose {

// The series of one place. Metrics go by their full names.
class Readings {
 public:
  using List = std::span<const Observation* const>;

  // Those that still exist at the end of the window.
  List all(std::string_view metric) const;
  const Observation* find(std::string_view metric) const;  // the first, or null
  const Observation* find(std::string_view metric, std::string_view label,
                          std::string_view value) const;
  // Those that ended within it.
  List ended(std::string_view metric) const;

  // The first one's last value, and one of its labels, which is empty if there is none.
  std::optional<double> level(std::string_view metric) const;
  std::string_view label(std::string_view metric, std::string_view label_name) const;
  // Of all the metric's series together. None if it has no series.
  std::optional<double> rise(std::string_view metric) const;

  void add(const Observation& observation);  // in the order of Evidence::observations

 private:
  std::vector<const Observation*> current_;
  std::vector<const Observation*> ended_;
};

// One cable, with the series that carry its netdev: link, optics, mlxlink and neighbours.
struct LinkView : Readings {
  Place place;

  bool is_up = false;    // as its port, where the link collector does not say
  bool came_up = false;  // it is up, and was down when the window began
};

struct DeviceView;

// An RDMA port, or a netdev without one. It has all series with its device and port, and so those
// of its links too.
struct PortView : Readings {
  Place place;
  const DeviceView* device = nullptr;  // null for a netdev without RDMA
  std::vector<LinkView> links;         // never empty; several below a bond

  bool is_up = false;  // it has a link, although InfiniBand may still wait for a subnet manager
  bool is_infiniband() const;
  bool is_virtual() const;
  std::string_view network() const;  // scale-out, storage or other; empty if nobody said
};

// An RDMA device, with the series that have no port: identity, pci, devlink and owners.
struct DeviceView : Readings {
  Place place;
  const DeviceView* parent = nullptr;  // of a virtual function, if that is visible
  std::vector<const DeviceView*> functions;
  std::vector<const PortView*> ports;

  // A label of fabric_rdma_device_info: "firmware".
  std::string_view info(std::string_view label_name) const;
  bool is_present() const;  // false once it has gone, or cannot be read
  bool is_virtual() const;
};

// A link's speed and lanes, from whichever collector knows best. Null if none does.
const Observation* speed_of(const PortView& port, const LinkView& link);
const Observation* width_of(const PortView& port, const LinkView& link);

// Corrected bits for each bit received in the window.
std::optional<double> pre_fec_ber_of(const LinkView& link);

class NodeView {
 public:
  explicit NodeView(const Evidence& whole);
  NodeView(const NodeView&) = delete;
  NodeView& operator=(const NodeView&) = delete;

  // In natural order. Devices that went within the window are among them, but not their ports.
  std::span<const DeviceView> devices() const { return devices_; }
  std::span<const PortView> ports() const { return ports_; }

  // Null where there is none. A netdev alone finds its port. A bond has no one link.
  const DeviceView* device_at(const Place& place) const;
  const PortView* port_at(const Place& place) const;
  const LinkView* link_at(const Place& place) const;

  // Whether any source of that collector has delivered.
  bool has(std::string_view collector) const;
  // Whether the devices were listed, and there is none.
  bool has_no_device() const;

  const Evidence& evidence;

 private:
  void list_devices();
  void list_ports();
  void list_links();
  void distribute(const Observation& observation);
  PortView* port_of(std::string_view device, std::string_view port, std::string_view netdev) const;

  std::vector<DeviceView> devices_;
  std::vector<PortView> ports_;
  std::map<std::string_view, DeviceView*> device_by_name_;
  std::map<std::pair<std::string_view, std::string_view>, PortView*> port_by_name_;
  std::map<std::string, PortView*, std::less<>> port_by_netdev_;
};

}  // namespace fabricscope::diagnose
