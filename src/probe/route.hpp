// The far end of RDMA traffic.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "formats/probe_message.hpp"

struct ibv_ah;

namespace fabricscope::probe {

// RoCE's GID for an address.
inline Gid gid_of(const packet::Address& address) {
  if (address.version == 6) return address.bytes;
  Gid mapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  std::copy_n(address.bytes.begin(), 4, mapped.begin() + 12);
  return mapped;
}

struct Route {
  // On RoCE, packets go to the address that a message came from and never to one that it names.
  packet::Address address;
  Message introduction;
  std::vector<std::shared_ptr<ibv_ah>> handles{};  // one for each path, made at the first send
};

}  // namespace fabricscope::probe
