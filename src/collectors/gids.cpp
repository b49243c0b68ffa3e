#include "collectors/gids.hpp"

#include <algorithm>

namespace fabricscope {
namespace {

using packet::Address;

constexpr size_t kGidsAhead = 64;

// An entry that is free reads as zeros, or in some kernels fails.
std::optional<Address> address_of_gid(std::string_view text) {
  constexpr std::array<uint8_t, 12> kMapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  const auto gid = Address::parse(text);
  if (!gid || gid->bytes == Address().bytes) return std::nullopt;
  const packet::Bytes bytes = gid->bytes;
  return std::ranges::equal(bytes.first(12), kMapped) ? Address::of(bytes.last(4)) : gid;
}

std::string_view name_type(std::string_view text) {
  if (text == "RoCE v2") return "roce_v2";
  return text == "IB/RoCE v1" ? "roce_v1" : "";
}

}  // namespace

std::vector<Gid> read_gids(const sys::Directory& port, size_t known_index) {
  std::vector<Gid> gids;
  for (size_t index = 0; index <= known_index + kGidsAhead; ++index) {
    const auto gid = port.text(fmt::format("gids/{}", index));
    if (!gid && gid.error().code == ENOENT) break;
    const auto address = address_of_gid(gid.value_or(""));
    if (!address) continue;
    gids.push_back({index, *address,
                    port.text(fmt::format("gid_attrs/ndevs/{}", index)).value_or(""),
                    name_type(port.text(fmt::format("gid_attrs/types/{}", index)).value_or(""))});
    known_index = std::max(known_index, index);
  }
  return gids;
}

bool speaks_roce(const sys::Directory& device, const std::string& port) {
  return device.text(fmt::format("ports/{}/link_layer", port)).value_or("") == "Ethernet" &&
         device.text("node_type").value_or("1: CA") == "1: CA";
}

}  // namespace fabricscope
