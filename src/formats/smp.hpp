// Directed-route subnet management packets, as far as it takes to ask a neighbour who it is:
// InfiniBand Architecture, volume 1, 14.2. Only Get can be made here, so nothing can be set.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "fabricscope/result.hpp"

namespace fabricscope::smp {

using Packet = std::array<uint8_t, 256>;

enum class Attribute : uint8_t { node_description = 0x10, node_info = 0x11 };

// A Get that leaves by our `port` and goes one hop.
Packet ask_neighbor(Attribute attribute, uint8_t port);

struct NodeInfo {
  bool is_switch;
  uint64_t guid;
  uint8_t arrival_port;  // the one that the question came in by
};

Result<NodeInfo> decode_node_info(const Packet& reply);
Result<std::string> decode_node_description(const Packet& reply);

}  // namespace fabricscope::smp
