// Receives the Ethernet frames of one type on one netdev. It has no way to send.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "sys/fd.hpp"

namespace fabricscope::sys {

class PacketSocket {
 public:
  struct Interest {
    uint32_t netdev = 0;  // its index
    uint16_t ether_type = 0;
    // The adapter lets this multicast address in for as long as the socket is open.
    std::array<uint8_t, 6> group{};
    // A tap also gets the frames that a bridge would take away, and those that this machine sends.
    // It costs a run of its filter for every packet of the netdev.
    bool taps = false;

    bool operator==(const Interest&) const = default;
  };

  struct Frame {
    std::span<const uint8_t> bytes;
    bool is_outgoing;
  };

  // Needs CAP_NET_RAW.
  static Result<PacketSocket> open(const Interest& interest);

  // False too once the netdev has left this namespace, even if it has come back.
  bool serves(const Interest& interest) const;
  // The next frame, in `buffer`. It never waits.
  std::optional<Frame> receive(std::span<uint8_t> buffer) const;
  // How many frames found the queue full since the last call.
  uint64_t take_drops() const;

  int descriptor() const { return fd_.get(); }

 private:
  PacketSocket(Fd fd, const Interest& interest) : fd_(std::move(fd)), interest_(interest) {}

  Fd fd_;
  Interest interest_;
};

}  // namespace fabricscope::sys
