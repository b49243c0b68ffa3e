// A netlink socket on any bus, by libmnl.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "fabricscope/clock.hpp"
#include "fabricscope/result.hpp"
#include "sys/netlink_message.hpp"

struct mnl_socket;

namespace fabricscope::sys::netlink {

// NLMSG_ERROR and NLMSG_DONE both start with an errno, and may end with an explanation.
Result<void> outcome_of(const nlmsghdr* last);

// An error carries the kernel's errno and, in brackets, its own explanation where it gave one.
class Socket {
 public:
  // The timeout bounds the wait for a reply. It cannot bound a driver that hangs: the kernel works
  // on a request within the system call of the thread that sent it.
  static Result<Socket> open(int bus, Duration timeout = 5s);

  // A request with one reply, which can be looked at until this socket's next request.
  Result<Attributes> get(Request request);
  // A request with any number of replies. After an error, those that `each` saw are not all.
  Result<void> dump(Request request, const std::function<void(Attributes)>& each);

  // A request that changes something, and has no reply.
  Result<void> command(Request request);

  // The number of a generic netlink family; Cause::unsupported if this kernel has none by the name.
  Result<uint16_t> family(std::string_view name);

  int descriptor() const;

 private:
  struct Close {
    void operator()(mnl_socket* socket) const;
  };

  Socket() = default;
  Result<void> exchange(Request& request, uint16_t flags,
                        const std::function<void(Attributes)>& each);
  Result<Payload> receive();

  std::unique_ptr<mnl_socket, Close> socket_;
  std::vector<uint8_t> buffer_;
  uint32_t sequence_ = 0;
};

}  // namespace fabricscope::sys::netlink
