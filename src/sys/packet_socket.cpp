#include "sys/packet_socket.hpp"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sys/socket.h>

#include <algorithm>

namespace fabricscope::sys {
namespace {

template <class T>
Result<void> set_option(const Fd& fd, int level, int name, const T& value) {
  if (setsockopt(fd.get(), level, name, &value, sizeof value) < 0) return system_failure(errno);
  return {};
}

Result<void> admit_only(const Fd& fd, uint16_t ether_type) {
  std::array<sock_filter, 4> steps{{
      BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 2 * ETH_ALEN),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ether_type, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
      BPF_STMT(BPF_RET | BPF_K, 0),
  }};
  return set_option(fd, SOL_SOCKET, SO_ATTACH_FILTER, sock_fprog{steps.size(), steps.data()});
}

}  // namespace

Result<PacketSocket> PacketSocket::open(const Interest& interest) {
  // With no protocol it receives nothing until it is bound, and by then it has its filter.
  Fd fd = TRY(Fd::adopt(socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)));
  TRY(admit_only(fd, interest.ether_type));

  const int index = static_cast<int>(interest.netdev);
  const sockaddr_ll address{.sll_family = AF_PACKET,
                            .sll_protocol = htons(interest.taps ? ETH_P_ALL : interest.ether_type),
                            .sll_ifindex = index};
  if (bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
    return system_failure(errno);
  }
  packet_mreq membership{.mr_ifindex = index, .mr_type = PACKET_MR_MULTICAST, .mr_alen = ETH_ALEN};
  std::ranges::copy(interest.group, membership.mr_address);
  TRY(set_option(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, membership));
  return PacketSocket(std::move(fd), interest);
}

bool PacketSocket::serves(const Interest& interest) const {
  sockaddr_ll address{};
  socklen_t size = sizeof address;
  return interest == interest_ &&
         getsockname(fd_.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
         address.sll_ifindex == static_cast<int>(interest.netdev);
}

// A netdev that goes down makes one call fail. The socket works again when it comes up.
std::optional<PacketSocket::Frame> PacketSocket::receive(std::span<uint8_t> buffer) const {
  sockaddr_ll from{};
  socklen_t from_size = sizeof from;
  const ssize_t size = recvfrom(fd_.get(), buffer.data(), buffer.size(), 0,
                                reinterpret_cast<sockaddr*>(&from), &from_size);
  if (size < 0) return std::nullopt;
  return Frame{buffer.first(static_cast<size_t>(size)), from.sll_pkttype == PACKET_OUTGOING};
}

uint64_t PacketSocket::take_drops() const {
  tpacket_stats statistics{};
  socklen_t size = sizeof statistics;
  getsockopt(fd_.get(), SOL_PACKET, PACKET_STATISTICS, &statistics, &size);
  return statistics.tp_drops;
}

}  // namespace fabricscope::sys
