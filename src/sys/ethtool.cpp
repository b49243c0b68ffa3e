#include "sys/ethtool.hpp"

#include <linux/ethtool_netlink.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <cerrno>

namespace fabricscope::sys {
namespace {

// Every other request has its header first.
uint16_t header_attribute(uint8_t command) {
  return command == ETHTOOL_MSG_STATS_GET ? uint16_t{ETHTOOL_A_STATS_HEADER} : uint16_t{1};
}

}  // namespace

Result<Ethtool> Ethtool::open() {
  auto socket = TRY(netlink::Socket::open(NETLINK_GENERIC));
  auto family = socket.family(ETHTOOL_GENL_NAME);
  if (!family && family.error().cause != Cause::unsupported) return family.error();
  return Ethtool(std::move(socket), std::move(family));
}

Result<netlink::Attributes> Ethtool::get(uint8_t command, const Interface& interface,
                                         uint32_t flags,
                                         const std::function<void(netlink::Request&)>& fill) {
  netlink::Request request(TRY(family_), command, ETHTOOL_GENL_VERSION);
  request.nest(header_attribute(command), [&] {
    request.put<uint32_t>(ETHTOOL_A_HEADER_DEV_INDEX, interface.index)
        .put_text(ETHTOOL_A_HEADER_DEV_NAME, interface.name)
        .put<uint32_t>(ETHTOOL_A_HEADER_FLAGS, flags | ETHTOOL_FLAG_COMPACT_BITSETS);
  });
  if (fill) fill(request);
  return socket_.get(std::move(request));
}

Result<void> Ethtool::ioctl(const Interface& interface, void* command) const {
  ifreq request{};
  if (interface.name.size() >= sizeof request.ifr_name) return system_failure(ENODEV);
  interface.name.copy(request.ifr_name, interface.name.size());
  request.ifr_data = static_cast<char*>(command);
  // A socket of any family passes this on to the netdev.
  if (::ioctl(socket_.descriptor(), SIOCETHTOOL, &request) < 0) return system_failure(errno);
  return {};
}

}  // namespace fabricscope::sys
