#include "collectors/pci/platform.hpp"

#include <endian.h>
#include <linux/pci_regs.h>
#include <unistd.h>

#include <algorithm>

#include "collectors/pci/path.hpp"
#include "fabricscope/text.hpp"
#include "sys/directory.hpp"

namespace fabricscope::pci {
namespace {

// ACPI's distances: 10 within a node, up to 14 or so within a socket, and from 20 between two.
constexpr uint64_t kOtherSocket = 20;

std::string text_at(const std::string& folder, const std::string& file) {
  const auto directory = sys::Directory::open(folder);
  return directory ? directory->text(file).value_or("") : "";
}

// Each is an access to the device, so the file is never read whole.
std::optional<uint32_t> read_register(const sys::Fd& config, uint32_t offset) {
  uint32_t value = 0;
  if (pread(config.get(), &value, sizeof value, offset) != sizeof value) return std::nullopt;
  return le32toh(value);
}

// Empty for a bridge without ACS.
std::string_view acs_state(const std::string& folder) {
  const auto bridge = sys::Directory::open(folder);
  if (!bridge) return "";
  const auto config = bridge->file("config");
  if (!config) return "";
  // Without CAP_SYS_ADMIN the file ends after the standard header.
  if (!read_register(*config, PCI_STD_HEADER_SIZEOF)) return "unknown";
  uint32_t at = PCI_CFG_SPACE_SIZE;
  for (int left = PCI_CFG_SPACE_EXP_SIZE / 8; left > 0 && at >= PCI_CFG_SPACE_SIZE; --left) {
    const uint32_t header = read_register(*config, at).value_or(0);
    if (header == UINT32_MAX) break;
    if (PCI_EXT_CAP_ID(header) == PCI_EXT_CAP_ID_ACS) {
      const uint32_t control = read_register(*config, at + PCI_ACS_CAP).value_or(0) >> 16;
      return (control & (PCI_ACS_RR | PCI_ACS_CR)) != 0 ? "redirect" : "direct";
    }
    at = PCI_EXT_CAP_NEXT(header);
  }
  return "";
}

// The processor's features, of which x86's 0x9F is "hypervisor". Elsewhere QEMU's bridges tell.
bool is_virtual_machine(const std::string& sysfs, const std::vector<std::string>& folders) {
  const std::string cpu = text_at(sysfs + "/devices/system/cpu", "modalias");
  return (cpu.starts_with("cpu:type:x86") && cpu.find(",009F") != cpu.npos) ||
         text_at(folders.back(), "vendor") == "0x1b36";
}

std::string_view iommu_of(const std::string& function) {
  if (!sys::Directory::open(function + "/iommu_group")) return "none";
  return text_at(function, "iommu_group/type") == "identity" ? "passthrough" : "translated";
}

std::string_view nearest_gpu(const std::string& sysfs, const std::string& adapter) {
  std::optional<Distance> least;
  bool knows_all = true;
  for (const std::string& gpu : gpu_folders(sysfs)) {
    const auto distance = distance_between(sysfs, adapter, gpu);
    knows_all &= distance.has_value();
    if (distance && (!least || distance->rank < least->rank)) least = distance;
  }
  return least && (knows_all || least->name != "remote") ? least->name : "";
}

// From a list such as 0-1,4. A GPU's or an expander's memory is a node too, but has no processor.
std::optional<uint64_t> count_numa_nodes(const std::string& sysfs) {
  const std::string list = text_at(sysfs + "/devices/system/node", "has_cpu");
  uint64_t nodes = 0;
  for (const std::string_view range : split(list, ',')) {
    const auto first = parse_count(range.substr(0, range.find('-')));
    const auto last = parse_count(range.substr(range.find('-') + 1));
    if (!first || last < first) return std::nullopt;
    nodes += *last - *first + 1;
  }
  return nodes > 0 ? std::optional(nodes) : std::nullopt;
}

// By PCI class: a 3D controller, another display controller, a processing accelerator. A VGA
// controller is the management processor's, unless NVIDIA or AMD made it.
bool is_gpu(const sys::Directory& function) {
  const std::string kind = function.text("class").value_or("").substr(0, 6);
  if (kind != "0x0300") return kind == "0x0302" || kind == "0x0380" || kind == "0x1200";
  const std::string vendor = function.text("vendor").value_or("");
  return vendor == "0x10de" || vendor == "0x1002";
}

}  // namespace

std::vector<Acs> read_acs(const std::vector<std::string>& folders) {
  std::vector<Acs> found;
  for (size_t i = 1; i < folders.size(); ++i) {
    const std::string_view state = acs_state(folders[i]);
    if (!state.empty()) found.push_back({std::string(address_of(folders[i])), state});
  }
  return found;
}

Platform read_platform(const std::string& sysfs, const std::vector<std::string>& folders) {
  return {is_virtual_machine(sysfs, folders) ? "virtual" : "physical", iommu_of(folders.front()),
          nearest_gpu(sysfs, folders.front()), count_numa_nodes(sysfs)};
}

std::optional<Distance> distance_between(const std::string& sysfs, const std::string& one,
                                         const std::string& other) {
  const std::vector<std::string> above = folders_to_root(one);
  if (above.empty()) return std::nullopt;
  for (size_t hops = 0; hops < above.size(); ++hops) {
    // The longer the path that they share, the lower is the bridge at which traffic turns.
    if (other.starts_with(above[hops] + "/")) {
      return Distance{"switch", -static_cast<int64_t>(above.size() - hops)};
    }
  }
  const std::string row =
      text_at(sysfs + "/devices/system/node/node" + text_at(one, "numa_node"), "distance");
  const std::vector<std::string_view> distances = split(row, ' ');
  const auto node = parse_count(text_at(other, "numa_node"));
  const auto acpi = node && *node < distances.size() ? parse_count(distances[*node]) : std::nullopt;
  if (!acpi) return std::nullopt;
  const std::string host_bridge = above.back().substr(0, above.back().rfind('/') + 1);
  return Distance{*acpi >= kOtherSocket ? "remote" : "socket",
                  static_cast<int64_t>(2 * *acpi + (other.starts_with(host_bridge) ? 0 : 1))};
}

std::vector<std::string> gpu_folders(const std::string& sysfs) {
  std::vector<std::string> folders;
  const std::string path = sysfs + "/bus/pci/devices";
  const auto bus = sys::Directory::open(path);
  if (!bus) return folders;
  for (const auto& entry : bus->list().value_or({})) {
    const auto function = bus->folder(entry.name);
    if (!function || !is_gpu(*function)) continue;
    if (auto folder = sys::resolve(path + "/" + entry.name)) folders.push_back(std::move(*folder));
  }
  return folders;
}

}  // namespace fabricscope::pci
