#include "inventory/ports.hpp"

#include "fabricscope/text.hpp"
#include "sys/directory.hpp"

namespace fabricscope {
namespace {

// A function's netdevs count its ports from 0. Switchdev representors and IPoIB partitions hang on
// the same function, but the port's own netdev was made first and so has the lowest index.
std::string netdev_on_function(const sys::Directory& device, uint64_t port) {
  const auto netdevs = device.folder("device/net");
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
  return netdev_on_function(device, port);
}

}  // namespace

Result<std::vector<Port>> ports_of(const Device& device) {
  const auto folder = TRY(sys::Directory::open(device.path));
  std::vector<Port> ports;
  for (const auto& entry : TRY(TRY(folder.folder("ports")).list())) {
    if (const auto number = parse_count(entry.name)) {
      ports.push_back({entry.name, netdev_of(folder, *number)});
    }
  }
  return ports;
}

// The folder is there for as long as one exists, and lists those of our namespace.
bool netdev_is_away(const std::string& path) {
  const auto folder = sys::Directory::open(path + "/device/net");
  const auto netdevs = folder ? folder->list() : folder.error();
  return netdevs && netdevs->empty();
}

}  // namespace fabricscope
