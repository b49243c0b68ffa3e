// What probes and their responders say to each other. Every message has the same fields and the
// same length, so no answer can be larger than its question.
#pragma once

#include <array>
#include <cstdint>

#include "fabricscope/result.hpp"
#include "formats/packet.hpp"

namespace fabricscope::probe {

using Gid = std::array<uint8_t, 16>;

// Each question is followed by its answer.
enum class Kind : uint8_t {
  hello = 1,  // over UDP: where is your queue pair?
  welcome,
  ping,  // over RDMA, padded to the size under test
  pong,
  booking,  // over UDP: may I write to you, this fast and this long?
  decision,
};

enum class Consent : uint8_t { withheld, given, over_limit, busy, failed };

struct Message {
  static constexpr uint8_t kVersion = 1;
  static constexpr size_t kBytes = 76;

  Kind kind = Kind::hello;
  uint8_t path = 0;
  Consent consent = Consent::withheld;
  uint64_t run = 0;    // chosen by who asks
  uint64_t token = 0;  // chosen by who answers, and told only to a listed address
  uint32_t sequence = 0;

  // Where the sender takes RDMA, and how it wants that sent.
  uint32_t queue_pair = 0;
  Gid gid{};
  uint16_t lid = 0;
  uint16_t mtu = 0;
  uint8_t traffic_class = 0;
  uint8_t service_level = 0;
  uint16_t source_port = 0;  // of a pong, if known

  // The pings of this run that the responder has seen, and those of them past its rate limit.
  uint32_t received = 0;
  uint32_t refused = 0;

  // What a booking asks for, or the most that a decision would allow.
  uint32_t megabits_per_second = 0;
  uint32_t milliseconds = 0;
  uint32_t remote_key = 0;

  bool operator==(const Message&) const = default;
};

std::array<uint8_t, Message::kBytes> encode(const Message& message);

// Padding after the message is ignored.
Result<Message> decode(packet::Bytes bytes);

}  // namespace fabricscope::probe
