#include "inventory/inventory.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>

#include "fabricscope/text.hpp"
#include "inventory/netdevs.hpp"
#include "sys/capabilities.hpp"

namespace fabricscope {
namespace {

std::string_view last_component(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// The nearest PCI function at or above a device's parent. A subfunction hangs one level below it.
std::string_view pci_ancestor(std::string_view path) {
  while (!path.empty() && !is_pci_address(last_component(path))) {
    path = path.substr(0, path.rfind('/'));
  }
  return path;
}

// A link that is not there is an answer; one that could not be read must not be taken for that.
Result<std::string> if_present(Result<std::string> found) {
  if (!found && found.error().cause != Cause::limit) return std::string();
  return found;
}

// `parent_link` leads to the folder of what the device hangs on.
Result<Device> place(Device device, const std::string& parent_link) {
  device.adapter = device.name;
  const std::string parent = TRY(if_present(sys::resolve(parent_link)));
  device.pci_path = pci_ancestor(parent);
  if (device.pci_path.empty()) return device;

  const auto link = [&](const char* name) -> Result<std::string> {
    return TRY(sys::Directory::open(device.pci_path)).link_name(name);
  };
  const std::string physical = TRY(if_present(link("physfn")));
  device.driver = TRY(if_present(link("driver")));
  device.pci_address = last_component(device.pci_path);
  device.adapter = physical.empty() ? device.pci_address : physical;
  if (last_component(parent).find(".sf.") != std::string_view::npos) {
    device.function = Function::subfunction;
  } else {
    device.function = physical.empty() ? Function::physical : Function::virtual_;
  }
  return device;
}

Result<Device> recall_or_place(const Inventory& previous, Device device,
                               const std::string& parent_link) {
  const auto known = std::ranges::lower_bound(previous.devices, device.name, {}, &Device::name);
  // A device is listed a moment before its `device` link is made, so one off PCI is asked again.
  if (known == previous.devices.end() || known->function == Function::none ||
      known->path != device.path || known->inode != device.inode) {
    return place(std::move(device), parent_link);
  }
  device = *known;
  device.tenant.reset();
  return device;
}

// A multi-plane InfiniBand adapter has a second device, for subnet management, whose ports are the
// planes of the first one's port. Nothing in sysfs but its name tells it from an adapter.
bool is_management_device(const std::string& name) {
  return name.starts_with("smi") && parse_count(name.substr(3));
}

std::shared_ptr<TenantWatch> tenant_watch(const Settings& settings, const Inventory& inventory) {
  if (!settings.get(kFollowDevices) || !sys::has_capability(CAP_SYS_ADMIN) ||
      !require_live_netdevs(inventory)) {
    return nullptr;
  }
  const std::string named = settings.get(kNamedNamespaces);
  return inventory.commons->share<TenantWatch>(named + '\0' + inventory.sysfs, named,
                                               inventory.sysfs);
}

}  // namespace

std::string_view name_of(Function function) {
  switch (function) {
    case Function::physical: return "pf";
    case Function::virtual_: return "vf";
    case Function::subfunction: return "sf";
    case Function::none: break;
  }
  return "";
}

bool is_pci_address(std::string_view name) {
  // The domain has four digits or, behind Intel's VMD, five.
  return fnmatch("????*:[0-9a-f][0-9a-f]:[0-9a-f][0-9a-f].[0-7]", std::string(name).c_str(), 0) ==
         0;
}

const Device* Inventory::physical(std::string_view adapter) const {
  const auto found = std::ranges::find_if(devices, [&](const Device& device) {
    return device.adapter == adapter && !device.is_virtual();
  });
  return found == devices.end() ? nullptr : &*found;
}

bool Inventory::operator==(const Inventory& other) const {
  const auto facts = [](const Inventory& of) {
    return std::tuple(std::tie(of.sysfs, of.devices, of.tenants),
                      of.tenant_problem.value_or(Error()).message);
  };
  return facts(*this) == facts(other);
}

Result<void> add_tenants(Inventory& inventory, const Leases& leases, const Inventory& previous,
                         const Filter& filter) {
  inventory.tenant_problem = leases.problem;
  std::vector<Device>& devices = inventory.devices;
  std::map<uint64_t, size_t> places;  // by inode
  for (size_t i = 0; i < devices.size(); ++i) places[devices[i].inode] = i;
  const auto is_taken = [&](const std::string& name) {
    return std::ranges::count(devices, name, &Device::name) > 0;
  };

  for (const auto& [entry, parent, tenant] : leases.all) {
    if (const auto ours = places.find(entry.inode); ours != places.end()) {
      if (!tenant.exclusive) devices[ours->second].tenant = tenant;
    } else if (tenant.exclusive && filter.passes(entry.name)) {
      // Linux 6.12 keeps names unique across namespaces, but does not promise to.
      const std::string name = is_taken(entry.name)
                                   ? fmt::format("{}@{}", entry.name, tenant.network.inode)
                                   : entry.name;
      places[entry.inode] = devices.size();
      devices.push_back(TRY(recall_or_place(previous, {name, tenant.held, entry.inode}, parent)));
      devices.back().tenant = tenant;
    }
  }
  // One that has only just left keeps its place, and so its history, until the search has looked.
  for (const Device& device : previous.devices) {
    if (!places.contains(device.inode) && filter.passes(device.name) && !is_taken(device.name) &&
        std::ranges::count(leases.at_home, device.inode, &sys::Directory::Entry::inode) > 0) {
      devices.push_back(device);
    }
  }
  std::ranges::sort(devices, {}, &Device::name);
  return {};
}

Result<Inventory> take_inventory(const Settings& settings, const Inventory& previous) {
  Inventory inventory{.sysfs = settings.get(kSysfs), .commons = previous.commons};
  const std::string path = inventory.sysfs + "/class/infiniband";
  const auto folder = sys::Directory::open(path);
  if (!folder && folder.error().code == ENOENT) {
    // Without the RDMA core there is no such class; without the root, --sysfs is wrong.
    TRY(sys::Directory::open(inventory.sysfs));
    return inventory;
  }
  if (!folder) return folder.error();

  const Filter filter{settings.get(kIncludeDevices), settings.get(kExcludeDevices)};
  for (const auto& [name, inode] : TRY(folder->list().within(path))) {
    if (!filter.passes(name) || (filter.include.empty() && is_management_device(name))) continue;
    const std::string own = fmt::format("{}/{}", path, name);
    inventory.devices.push_back(
        TRY(recall_or_place(previous, {name, own, inode}, own + "/device")));
  }
  inventory.tenants = tenant_watch(settings, inventory);
  if (inventory.tenants) TRY(add_tenants(inventory, inventory.tenants->look(), previous, filter));

  std::set<std::string> adapters;
  for (const Device& device : inventory.devices) adapters.insert(device.adapter);
  inventory.adapters.assign(adapters.begin(), adapters.end());
  return inventory;
}

}  // namespace fabricscope
