#include "probe/rendezvous.hpp"

#include <netinet/in.h>
// It needs the types above.
#include <linux/errqueue.h>

#include <cstring>

namespace fabricscope::probe {
namespace {

constexpr int kMostReads = 256;  // then the caller gets its turn, whatever the flood

union SocketAddress {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

SocketAddress socket_address(const Address& address, uint16_t port) {
  SocketAddress made{.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};
  if (address.version == 4) {
    made.v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&made.v4.sin_addr, address.bytes.data(), sizeof made.v4.sin_addr);
  } else {
    std::memcpy(&made.v6.sin6_addr, address.bytes.data(), sizeof made.v6.sin6_addr);
  }
  return made;
}

bool says_port_is_closed(const msghdr& header) {
  const cmsghdr* control = CMSG_FIRSTHDR(&header);
  sock_extended_err error{};
  if (control != nullptr) std::memcpy(&error, CMSG_DATA(control), sizeof error);
  return error.ee_errno == ECONNREFUSED;
}

}  // namespace

Address address_of(const sockaddr* socket_address) {
  if (socket_address == nullptr) return {};
  const auto* bytes = reinterpret_cast<const uint8_t*>(socket_address);
  switch (socket_address->sa_family) {
    case AF_INET: return Address::of({bytes + offsetof(sockaddr_in, sin_addr), 4});
    case AF_INET6: return Address::of({bytes + offsetof(sockaddr_in6, sin6_addr), 16});
    default: return {};
  }
}

Result<Rendezvous> Rendezvous::open(const Rail& rail, uint16_t port) {
  const SocketAddress local = socket_address(rail.address(), port);
  const std::string place = fmt::format("UDP port {} of {}", port, rail.address().text());
  sys::Fd fd = TRY(sys::Fd::adopt(
      socket(local.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), place));
  // So that it is routed as RoCE is. Before Linux 5.7 that takes a privilege, and it goes without.
  setsockopt(fd.get(), SOL_SOCKET, SO_BINDTODEVICE, rail.interface.data(),
             static_cast<socklen_t>(rail.interface.size()));
  const int on = 1;
  const bool is_v4 = rail.address().version == 4;
  setsockopt(fd.get(), is_v4 ? SOL_IP : SOL_IPV6, is_v4 ? IP_RECVERR : IPV6_RECVERR, &on,
             sizeof on);
  if (bind(fd.get(), &local.any, sizeof local) != 0) return system_failure(errno, place);
  return Rendezvous(std::move(fd));
}

uint16_t Rendezvous::port() const {
  SocketAddress local{.v6 = {}};
  socklen_t size = sizeof local;
  getsockname(socket_.get(), &local.any, &size);
  return ntohs(local.v6.sin6_port);  // IPv4 has it at the same place
}

void Rendezvous::send(const Address& address, uint16_t port, const Message& message) const {
  const SocketAddress remote = socket_address(address, port);
  const auto bytes = encode(message);
  // The first try may only be handed the ICMP error of an earlier datagram, and send nothing.
  for (int tries = 0; tries < 2; ++tries) {
    if (sendto(socket_.get(), bytes.data(), bytes.size(), 0, &remote.any, sizeof remote) >= 0)
      break;
  }
}

void Rendezvous::receive(const std::function<void(const Call&)>& take) const {
  drain(MSG_ERRQUEUE, take);
  drain(0, take);
}

void Rendezvous::drain(int flags, const std::function<void(const Call&)>& take) const {
  for (int reads = 0; reads < kMostReads; ++reads) {
    SocketAddress remote{.v6 = {}};
    std::array<uint8_t, Message::kBytes> bytes{};
    alignas(cmsghdr) std::array<uint8_t, 128> control{};
    iovec part{bytes.data(), bytes.size()};
    msghdr header{&remote, sizeof remote, &part, 1, control.data(), control.size(), 0};
    const ssize_t size = recvmsg(socket_.get(), &header, flags);
    if (size < 0) return;
    const bool is_error = flags == MSG_ERRQUEUE;
    if (is_error && !says_port_is_closed(header)) continue;
    take({address_of(&remote.any), ntohs(remote.v6.sin6_port),
          std::span(bytes).first(is_error ? 0 : size), is_error});
  }
}

}  // namespace fabricscope::probe
