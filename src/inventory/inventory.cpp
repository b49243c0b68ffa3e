#include "inventory/inventory.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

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

Result<Device> place(Device device) {
  device.adapter = device.name;
  const std::string parent = TRY(if_present(sys::resolve(device.path + "/device")));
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

const Device* find_known(const Inventory& previous, const Device& device) {
  const auto found = std::ranges::lower_bound(previous.devices, device.name, {}, &Device::name);
  if (found == previous.devices.end()) return nullptr;
  // A device is listed a moment before its `device` link is made, so one off PCI is asked again.
  const bool settled = found->function != Function::none;
  return settled && found->path == device.path && found->inode == device.inode ? &*found : nullptr;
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

Result<Inventory> take_inventory(const Settings& settings, const Inventory& previous) {
  Inventory inventory{settings.get(kSysfs)};
  const std::string path = inventory.sysfs + "/class/infiniband";
  const auto folder = sys::Directory::open(path);
  if (!folder && folder.error().code == ENOENT) {
    // Without the RDMA core there is no such class; without the root, --sysfs is wrong.
    TRY(sys::Directory::open(inventory.sysfs));
    return inventory;
  }
  if (!folder) return folder.error();

  const Filter filter{settings.get(kIncludeDevices), settings.get(kExcludeDevices)};
  std::set<std::string> adapters;
  for (const auto& [name, inode] : TRY(folder->list().within(path))) {
    if (!filter.passes(name)) continue;
    Device device;
    device.name = name;
    device.path = fmt::format("{}/{}", path, name);
    device.inode = inode;
    const Device* known = find_known(previous, device);
    inventory.devices.push_back(known != nullptr ? *known : TRY(place(std::move(device))));
    adapters.insert(inventory.devices.back().adapter);
  }
  inventory.adapters.assign(adapters.begin(), adapters.end());
  return inventory;
}

}  // namespace fabricscope
