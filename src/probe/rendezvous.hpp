// The UDP socket at a rail's address, over which two ends learn each other's queue pairs.
#pragma once

#include <sys/socket.h>

#include <functional>

#include "probe/rail.hpp"
#include "sys/fd.hpp"

namespace fabricscope::probe {

class Rendezvous {
 public:
  struct Call {
    Address address;
    uint16_t port;
    packet::Bytes bytes;
    bool port_is_closed;  // ICMP said so: the host is there, and no responder is
  };

  // Port 0 takes any that is free.
  static Result<Rendezvous> open(const Rail& rail, uint16_t port);

  int descriptor() const { return socket_.get(); }
  uint16_t port() const;

  // What cannot be sent is lost, as it could be on the way.
  void send(const Address& address, uint16_t port, const Message& message) const;
  void receive(const std::function<void(const Call&)>& take) const;

 private:
  explicit Rendezvous(sys::Fd socket) : socket_(std::move(socket)) {}

  void drain(int flags, const std::function<void(const Call&)>& take) const;

  sys::Fd socket_;
};

// No address, unless it is of IPv4 or IPv6.
Address address_of(const sockaddr* socket_address);

}  // namespace fabricscope::probe
