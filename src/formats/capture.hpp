// Reads the packets of a pcap or pcapng file, as tcpdump and Wireshark write them.
#pragma once

#include <functional>
#include <optional>

#include "fabricscope/result.hpp"
#include "formats/packet.hpp"

namespace fabricscope::capture {

struct Packet {
  uint64_t number = 0;            // from 1, as Wireshark counts
  std::optional<double> seconds;  // since 1970
  packet::Headers headers;
  packet::Bytes payload;  // what was captured after them
};

bool is_capture(packet::Bytes file);

// Stops at the first error, its own or `visit`'s. The packets before it have been visited.
Result<void> for_each_packet(packet::Bytes file,
                             const std::function<Result<void>(const Packet&)>& visit);

}  // namespace fabricscope::capture
