#include "collectors/pci/path.hpp"

#include <algorithm>

#include "fabricscope/text.hpp"
#include "inventory/inventory.hpp"
#include "sys/directory.hpp"

namespace fabricscope::pci {
namespace {

constexpr uint64_t kMostLanes = 32;
constexpr uint64_t kAllOnesWidth = 63;  // the six bits of the field in Link Status

// 8b/10b up to Gen2, 128b/130b up to Gen5, none since; as the kernel's PCIE_SPEED2MBS_ENC.
double coding_efficiency(double transfers_per_second) {
  if (transfers_per_second < 8e9) return 8.0 / 10;
  return transfers_per_second < 64e9 ? 128.0 / 130 : 1;
}

// "16.0 GT/s PCIe", or "16 GT/s" from an older kernel. Anything else says that there is none.
std::optional<double> parse_speed(std::string_view text) {
  const size_t unit = text.find(" GT/s");
  if (unit == std::string_view::npos) return std::nullopt;
  const auto speed = parse_real(text.substr(0, unit));
  return speed > 0 ? std::optional(*speed * 1e9) : std::nullopt;
}

Result<Mode> read_mode(const sys::Directory& function, const std::string& which) {
  const auto lanes = function.count(which + "_link_width");
  if (!lanes && lanes.error().code == ENOENT) return Mode{};  // not PCI Express
  if (TRY(lanes) == kAllOnesWidth) {
    return failure(Cause::failed, "reads as all ones, so it has fallen off the bus; see dmesg");
  }
  return Mode{*lanes > 0 && *lanes <= kMostLanes ? lanes.optional() : std::nullopt,
              parse_speed(TRY(function.text(which + "_link_speed")))};
}

Result<Mode> read_mode_at(const std::string& folder, const std::string& which) {
  return read_mode(TRY(sys::Directory::open(folder)), which).within(address_of(folder));
}

// A virtual function has its parent's maximum and never a current mode, and in a guest nothing says
// that it is one. So a link is down only if the function can have VFs, or a real bridge agrees.
Error why_untrained(const std::vector<std::string>& folders) {
  constexpr std::string_view kQemu = "0x1b36";
  const auto has_mode = [](const std::string& folder, const std::string& which) {
    const auto mode = read_mode_at(folder, which);
    return mode && mode->bytes_per_second().has_value();
  };
  const auto text = [](const std::string& folder, const std::string& file) {
    const auto directory = sys::Directory::open(folder);
    return directory ? directory->text(file).value_or("") : "";
  };
  if (!has_mode(folders[0], "max")) {
    return failure(Cause::unsupported, "shows no PCIe link, which is usual in a virtual machine");
  }
  const bool bridge_agrees = folders.size() > 1 && text(folders[1], "vendor") != kQemu &&
                             has_mode(folders[1], "max") && !has_mode(folders[1], "current");
  if (bridge_agrees || !text(folders[0], "sriov_totalvfs").empty()) {
    return failure(Cause::failed, "its PCIe link is down; see dmesg, and reseat the adapter");
  }
  return failure(Cause::unsupported,
                 "shows no trained PCIe link, which is usual for a virtual function in a guest; "
                 "anywhere else the link is down");
}

// An emulated bridge can claim less than the real link below it trained to.
template <class T>
std::optional<T> best_of(std::optional<T> trained, std::optional<T> lower, std::optional<T> upper) {
  if (!lower) return std::nullopt;
  return std::max(std::min(*lower, upper.value_or(*lower)), trained.value_or(0));
}

}  // namespace

std::optional<double> Mode::bytes_per_second() const {
  if (!lanes || !transfers_per_second) return std::nullopt;
  return static_cast<double>(*lanes) * *transfers_per_second *
         coding_efficiency(*transfers_per_second) / 8;
}

Mode Link::best() const {
  return {best_of(trained.lanes, lower_max.lanes, upper_max.lanes),
          best_of(trained.transfers_per_second, lower_max.transfers_per_second,
                  upper_max.transfers_per_second)};
}

std::string_view address_of(std::string_view folder) {
  return folder.substr(folder.rfind('/') + 1);
}

std::vector<std::string> folders_to_root(const std::string& pci_path) {
  std::vector<std::string> folders;
  for (std::string_view at = pci_path; at.starts_with('/') && is_pci_address(address_of(at));
       at = at.substr(0, at.rfind('/'))) {
    folders.emplace_back(at);
  }
  return folders;
}

Result<std::vector<Link>> read_links(const std::vector<std::string>& folders) {
  std::vector<Link> links;
  // A switch is two bridges with no link between them, so every second step is a link.
  for (size_t lower = 0; lower < folders.size(); lower += 2) {
    Link link{.folder = folders[lower]};
    link.trained = TRY(read_mode_at(folders[lower], "current"));
    if (!link.trained.bytes_per_second()) {
      if (lower > 0) continue;
      if (link.trained.lanes) {
        return failure(Cause::unsupported, "{}: the kernel does not know its PCIe link's speed",
                       address_of(folders[0]));
      }
      return why_untrained(folders).within(address_of(folders[0]));
    }
    link.lower_max = TRY(read_mode_at(folders[lower], "max"));
    if (lower + 1 < folders.size()) {
      link.bridge = address_of(folders[lower + 1]);
      link.upper_max = TRY(read_mode_at(folders[lower + 1], "max"));
    }
    links.push_back(std::move(link));
  }
  return links;
}

bool is_unchanged(const Link& link) {
  return read_mode_at(link.folder, "current").optional() == link.trained;
}

}  // namespace fabricscope::pci
