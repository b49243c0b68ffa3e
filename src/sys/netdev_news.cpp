#include "sys/netdev_news.hpp"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

namespace fabricscope::sys {
namespace {

// What an announcement says does not matter, so the queue is the smallest that the kernel gives.
Result<Fd> subscribe_to_netdevs() {
  Fd opened =
      TRY(Fd::adopt(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE)));
  const int least = 0;
  const sockaddr_nl address{.nl_family = AF_NETLINK, .nl_groups = RTMGRP_LINK};
  if (setsockopt(opened.get(), SOL_SOCKET, SO_RCVBUF, &least, sizeof least) < 0 ||
      bind(opened.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
    return system_failure(errno);
  }
  return opened;
}

}  // namespace

bool NetdevNews::take() {
  constexpr int kMostAtOnce = 16;
  if (!socket_) {
    if (auto opened = subscribe_to_netdevs()) socket_ = *std::move(opened);
    return true;
  }
  // That the queue overflowed is an error, ENOBUFS, and news like any other.
  int taken = 0;
  while (taken < kMostAtOnce && (recv(socket_.get(), nullptr, 0, 0) >= 0 || errno != EAGAIN)) {
    ++taken;
  }
  return taken > 0;
}

}  // namespace fabricscope::sys
