// A RoCE port's table of GIDs. The kernel answers from its cache, so no firmware is asked.
#pragma once

#include <string>
#include <vector>

#include "formats/packet.hpp"
#include "sys/directory.hpp"

namespace fabricscope {

struct Gid {
  size_t index = 0;
  packet::Address address;  // IPv4 where the GID is ::ffff:a.b.c.d
  std::string netdev;       // which may be in another network namespace
  std::string_view type;    // roce_v1, roce_v2, or empty if the file is missing
};

inline constexpr size_t kLargestGidTable = 1024;

// The entries in use, from the folder ports/N. The kernel fills the first entry that is free, so
// the table is read only to some way past the last in use, and past `known_index`.
std::vector<Gid> read_gids(const sys::Directory& port, size_t known_index = 0);

// An iWARP port has Ethernet and a GID too, but that GID is its MAC address.
bool speaks_roce(const sys::Directory& device, const std::string& port);

}  // namespace fabricscope
