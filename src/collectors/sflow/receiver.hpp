// A UDP socket, read many datagrams at a time.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <memory>
#include <span>

#include "formats/packet.hpp"
#include "sys/fd.hpp"

namespace fabricscope::sflow {

class Receiver {
 public:
  static constexpr size_t kAtOnce = 32;
  // As the kernel counts it, which is 2.3 KiB for a full datagram: 0.14 s of 50,000 a second.
  static constexpr size_t kWantedQueueBytes = 16 << 20;

  struct Received {
    packet::Address sender;  // an IPv4 sender has an IPv4 address, on a socket of either family
    packet::Bytes bytes;
  };

  // With CAP_NET_ADMIN the socket's queue is not limited by net.core.rmem_max.
  static Result<Receiver> open(std::string_view endpoint);

  // What is waiting, up to kAtOnce datagrams. It lasts until the next call.
  std::span<const Received> receive();

  const sys::Fd& socket() const { return socket_; }
  size_t queue_bytes() const { return queue_bytes_; }
  // Datagrams that the kernel has dropped, nearly always because the queue was full.
  uint64_t overruns() const;

 private:
  // Only the pages that datagrams reach become resident. The odd size keeps the buffers' first
  // lines from all falling into the same sets of the processor's cache.
  using Buffer = std::array<uint8_t, 65536 + 1472>;
  struct Slots {
    std::array<mmsghdr, kAtOnce> messages;
    std::array<iovec, kAtOnce> vectors;
    std::array<sockaddr_in6, kAtOnce> senders;
    std::array<Received, kAtOnce> received;
    std::array<Buffer, kAtOnce> buffers;
  };

  Receiver(sys::Fd socket, size_t queue_bytes);

  sys::Fd socket_;
  size_t queue_bytes_;
  std::unique_ptr<Slots> slots_ = std::make_unique_for_overwrite<Slots>();
};

}  // namespace fabricscope::sflow
