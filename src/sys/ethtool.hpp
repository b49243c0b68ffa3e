// The two ways to ask a network driver: ethtool's netlink family, and the older ioctl.
// Each call holds the RTNL lock, and most wait for firmware: make them within a LockBudget.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "fabricscope/result.hpp"
#include "sys/netlink.hpp"

namespace fabricscope::sys {

// The kernel refuses a netlink request unless both name the same netdev, so one that was renamed
// or is another namespace's is never mistaken for its namesake.
struct Interface {
  std::string name;
  uint32_t index = 0;

  bool operator==(const Interface&) const = default;
};

class Ethtool {
 public:
  // Before Linux 5.6 this works too, and so does the ioctl; get() is then unsupported.
  static Result<Ethtool> open();

  // Sends an ETHTOOL_MSG_*_GET with ETHTOOL_FLAG_* `flags`, and whatever `fill` adds after the
  // header. The reply, whose bitsets are compact, can be looked at until the next request.
  Result<netlink::Attributes> get(uint8_t command, const Interface& interface, uint32_t flags = 0,
                                  const std::function<void(netlink::Request&)>& fill = {});

  // SIOCETHTOOL. `command` is one of <linux/ethtool.h>'s structures, with room for the answer.
  Result<void> ioctl(const Interface& interface, void* command) const;

 private:
  Ethtool(netlink::Socket socket, Result<uint16_t> family)
      : socket_(std::move(socket)), family_(std::move(family)) {}

  netlink::Socket socket_;
  Result<uint16_t> family_;
};

}  // namespace fabricscope::sys
