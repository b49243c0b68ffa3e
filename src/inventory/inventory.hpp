// The node's RDMA devices and what they hang on: the keys that join one collector to another.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/result.hpp"
#include "fabricscope/settings.hpp"
#include "inventory/commons.hpp"
#include "inventory/tenants.hpp"
#include "sys/directory.hpp"

namespace fabricscope {

inline constexpr Setting<std::string> kNodeName{"node_name", ""};
inline constexpr Setting<std::string> kSysfs{"sysfs", "/sys"};
inline constexpr Setting<TextList> kIncludeDevices{
    "devices.include", "", {.check = check_device_pattern}};
inline constexpr Setting<TextList> kExcludeDevices{
    "devices.exclude", "", {.check = check_device_pattern}};
// It takes effect only with CAP_SYS_ADMIN, so granting that is what asks for it.
inline constexpr Setting<bool> kFollowDevices{"devices.follow_into_pods", "true"};
inline constexpr Setting<std::string> kNamedNamespaces{"devices.named_namespaces", "/run/netns"};

enum class Function {
  none,  // not on PCI, as Soft-RoCE
  physical,
  virtual_,     // SR-IOV
  subfunction,  // shares its parent's PCI address
};

// "pf", "vf", "sf" or nothing.
std::string_view name_of(Function function);

struct Device {
  std::string name;  // mlx5_0
  std::string path;  // its folder under class/infiniband
  uint64_t inode = 0;
  Function function = Function::none;
  std::string driver;
  std::string pci_address;       // 0000:18:00.2
  std::string pci_path;          // that function's folder, with no symbolic link in it
  std::string adapter;           // the physical function's PCI address; off PCI, the device's name
  std::optional<Tenant> tenant;  // the other network namespace that has it to itself

  // Whether it is a slice of a physical function, of which a node can have hundreds.
  bool is_virtual() const {
    return function == Function::virtual_ || function == Function::subfunction;
  }
  bool operator==(const Device&) const = default;
};

struct Inventory {
  std::string sysfs;
  std::vector<Device> devices;          // those that pass the filter, by name
  std::vector<std::string> adapters;    // each Device::adapter once, sorted
  std::optional<Error> tenant_problem;  // why some tenants may be missing

  // Each inventory hands these on to the next.
  std::shared_ptr<TenantWatch> tenants;  // if devices are followed
  std::shared_ptr<Commons> commons = std::make_shared<Commons>();

  // The physical function's device on `adapter`, if it has one.
  const Device* physical(std::string_view adapter) const;
  bool operator==(const Inventory& other) const;
};

// Lists folders and follows links, but opens no file, so no adapter can make it wait. What
// `previous` knows is not looked up again. Other namespaces are searched on another thread.
Result<Inventory> take_inventory(const Settings& settings, const Inventory& previous = {});

// A step of that. The search lags behind our own list, which wins where both have a device.
Result<void> add_tenants(Inventory& inventory, const Leases& leases, const Inventory& previous,
                         const Filter& filter);

bool is_pci_address(std::string_view name);

}  // namespace fabricscope
