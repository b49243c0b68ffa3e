#include "inventory/ports.hpp"

#include "fabricscope/text.hpp"
#include "sys/directory.hpp"

namespace fabricscope {
namespace {

// A function's netdevs count its ports from 0. Switchdev representors and IPoIB partitions hang on
// the same function, but the port's own netdev was made first and so has the lowest index.
std::string netdev_on_function(const Result<sys::Directory>& function, uint64_t port) {
  const auto netdevs = function ? function->folder("net") : function.error();
  if (!netdevs) return {};
  std::string first;
  uint64_t first_index = 0;
  for (const auto& entry : netdevs->list().value_or({})) {
    if (netdevs->count(entry.name + "/dev_port").value_or(0) + 1 != port) continue;
    const uint64_t index = netdevs->count(entry.name + "/ifindex").value_or(UINT64_MAX);
    if (first.empty() || index < first_index) {
      first = entry.name;
      first_index = index;
    }
  }
  return first;
}

std::string netdev_of(const sys::Directory& device, uint64_t port) {
  // RoCE names it in the default GID, Soft-RoCE also while that is missing.
  for (const std::string& file : {fmt::format("ports/{}/gid_attrs/ndevs/0", port), {"parent"}}) {
    if (auto name = device.text(file); name && !name->empty()) return *name;
  }
  return netdev_on_function(device.folder("device"), port);
}

// That is so in switchdev mode, and only then does mlx5 keep `hw_counters` for the whole device.
bool has_uplinks(const Device& device, const sys::Directory& folder, size_t ports) {
  return ports > 1 && device.driver == "mlx5_core" && folder.folder("hw_counters");
}

// Functions whose switches are joined have one RDMA device, on the first of them.
std::vector<std::string> uplink_netdevs(const Device& device, const sys::Directory& folder) {
  std::vector<std::string> netdevs = {netdev_on_function(folder.folder("device"), 1)};
  for (std::string path = device.pci_path; ++path.back() <= '7';) {
    const auto function = sys::Directory::open(path);
    if (!function || function->link_name("physfn") || function->folder("infiniband")) break;
    std::string netdev = netdev_on_function(function, 1);
    if (netdev.empty()) break;
    netdevs.push_back(std::move(netdev));
  }
  return netdevs;
}

// The device has a port for each function that the adapter could ever have. Those are mostly down,
// and all repeat one set of counters. Only an uplink has a cable, and sysfs does not say which that
// is: it is the last of its function's ports, and a bond has only its first function's
// (mlx5_ib_vport_rep_load).
std::vector<Port> uplinks_of(const Device& device, const sys::Directory& folder, size_t ports) {
  const std::vector<std::string> netdevs = uplink_netdevs(device, folder);
  const size_t functions = netdevs.size();
  const std::string master = fmt::format("device/net/{}/master", netdevs.front());
  if (functions > 1 && ports % functions == 1 && folder.folder(master + "/bonding")) {
    return {{std::to_string(ports / functions + 1), folder.link_name(master).value_or("")}};
  }
  if (ports % functions != 0) return {{std::to_string(ports), netdevs.front()}};
  std::vector<Port> uplinks;
  uplinks.reserve(functions);
  for (const std::string& netdev : netdevs) {
    uplinks.push_back({std::to_string((uplinks.size() + 1) * ports / functions), netdev});
  }
  return uplinks;
}

}  // namespace

Result<std::vector<Port>> ports_of(const Device& device) {
  const auto folder = TRY(sys::Directory::open(device.path));
  const auto entries = TRY(TRY(folder.folder("ports")).list());
  if (has_uplinks(device, folder, entries.size())) {
    return uplinks_of(device, folder, entries.size());
  }
  std::vector<Port> ports;
  for (const auto& entry : entries) {
    if (const auto number = parse_count(entry.name)) {
      ports.push_back({entry.name, netdev_of(folder, *number)});
    }
  }
  return ports;
}

Result<std::vector<std::string>> port_numbers_of(const Device& device) {
  const auto folder = TRY(sys::Directory::open(device.path));
  const auto entries = TRY(TRY(folder.folder("ports")).list());
  std::vector<std::string> numbers;
  if (has_uplinks(device, folder, entries.size())) {
    for (const Port& port : uplinks_of(device, folder, entries.size()))
      numbers.push_back(port.number);
    return numbers;
  }
  for (const auto& entry : entries) {
    if (parse_count(entry.name)) numbers.push_back(entry.name);
  }
  return numbers;
}

// The folder is there for as long as one exists, and lists those of our namespace.
bool netdev_is_away(const std::string& path) {
  const auto folder = sys::Directory::open(path + "/device/net");
  const auto netdevs = folder ? folder->list() : folder.error();
  return netdevs && netdevs->empty();
}

}  // namespace fabricscope
