#include "formats/nvidia/address.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "fabricscope/text.hpp"

namespace fabricscope::nvidia {

std::string pci_address(std::string_view text) {
  if (text.starts_with("PCI:")) text.remove_prefix(4);
  const size_t dot = text.find('.');
  const auto function = dot == text.npos ? 0 : parse_count(text.substr(dot + 1));
  std::vector<std::string_view> parts = split(text.substr(0, dot), ':');
  if (parts.size() == 2) parts.insert(parts.begin(), "0");
  if (parts.size() != 3 || !function || *function > 7) return {};
  const auto domain = parse_count(parts[0], 16);
  const auto bus = parse_count(parts[1], 16);
  const auto device = parse_count(parts[2], 16);
  if (!domain || !bus || !device || *domain > UINT32_MAX || *bus > 0xFF || *device > 0x1F)
    return {};
  return fmt::format("{:04x}:{:02x}:{:02x}.{}", *domain, *bus, *device, *function);
}

std::string bus_id(std::string_view address) {
  std::string id = fmt::format("{:0>16}", address);
  std::ranges::transform(id, id.begin(), [](uint8_t letter) { return std::toupper(letter); });
  return id;
}

bool is_gpu_uuid(std::string_view text) {
  return text.size() == 40 && text.starts_with("GPU-") &&
         text.find_first_not_of("0123456789abcdef-", 4) == text.npos;
}

}  // namespace fabricscope::nvidia
