// The node's RDMA devices and what they hang on: the keys that join one collector to another.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/result.hpp"
#include "fabricscope/settings.hpp"
#include "sys/directory.hpp"

namespace fabricscope {

inline constexpr Setting<std::string> kSysfs{"sysfs", "/sys"};
inline constexpr Setting<TextList> kIncludeDevices{
    "devices.include", "", {.check = check_device_pattern}};
inline constexpr Setting<TextList> kExcludeDevices{
    "devices.exclude", "", {.check = check_device_pattern}};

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
  std::string pci_address;  // 0000:18:00.2
  std::string pci_path;     // that function's folder, with no symbolic link in it
  std::string adapter;      // the physical function's PCI address; off PCI, the device's name

  // Whether it is a slice of a physical function, of which a node can have hundreds.
  bool is_virtual() const {
    return function == Function::virtual_ || function == Function::subfunction;
  }
  bool operator==(const Device&) const = default;
};

struct Inventory {
  std::string sysfs;
  std::vector<Device> devices;        // those that pass the filter, by name
  std::vector<std::string> adapters;  // each Device::adapter once, sorted

  // The physical function's device on `adapter`, if it has one.
  const Device* physical(std::string_view adapter) const;
  bool operator==(const Inventory&) const = default;
};

// Lists folders and follows links, but opens no file, so no adapter can make it wait. What
// `previous` knows is not looked up again.
Result<Inventory> take_inventory(const Settings& settings, const Inventory& previous = {});

bool is_pci_address(std::string_view name);

}  // namespace fabricscope
