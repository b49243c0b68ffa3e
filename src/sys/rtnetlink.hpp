// The routing netlink bus, by libnl: what `ip link` and `dcb` ask. Each call holds the RTNL lock.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "fabricscope/result.hpp"
#include "sys/netlink_message.hpp"

struct nl_msg;
struct nl_sock;

namespace fabricscope::sys {

// A reply can be looked at until the next request.
class Rtnetlink {
 public:
  struct Link {
    uint32_t flags;                  // IFF_*
    netlink::Attributes attributes;  // IFLA_*
  };

  static Result<Rtnetlink> open();

  // Each entry of a table, of every family, from its header on. Cause::limit after `most` of them.
  // It has a socket of its own, since closing that is the only way to end a dump early.
  static Result<void> dump(uint16_t type, size_t header_size, size_t most,
                           const std::function<void(netlink::Payload)>& each);

  Result<Link> link(uint32_t index);
  // The DCB_ATTR_IEEE_* of a netdev.
  Result<netlink::Attributes> ieee_dcb(const std::string& name);
  // The index of the netdev that the default route of an AF_* leaves by. Nothing if there is no
  // such route, or it has several next hops.
  std::optional<uint32_t> default_route(uint8_t family);

 private:
  struct Free {
    void operator()(nl_sock* socket) const;
    void operator()(nl_msg* message) const;
    void operator()(uint8_t* bytes) const { std::free(bytes); }
  };
  using Message = std::unique_ptr<nl_msg, Free>;

  Rtnetlink() = default;
  Result<netlink::Payload> exchange(const Message& request, size_t header_size);

  std::unique_ptr<nl_sock, Free> socket_;
  std::unique_ptr<uint8_t, Free> reply_;
};

}  // namespace fabricscope::sys
