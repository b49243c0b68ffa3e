#include "formats/smp.hpp"

#include <algorithm>
#include <span>

#include "fabricscope/text.hpp"

namespace fabricscope::smp {
namespace {

constexpr uint8_t kDirectedRouteClass = 0x81;
constexpr uint8_t kGet = 0x01;
constexpr uint8_t kGetResponse = 0x81;
constexpr uint8_t kSwitch = 2;

// Offsets. Those of wider fields are of their last, least significant byte.
constexpr size_t kClass = 1;
constexpr size_t kMethod = 3;
constexpr size_t kStatus = 5;
constexpr size_t kHopCount = 7;
constexpr size_t kTransaction = 15;
constexpr size_t kAttribute = 17;
constexpr size_t kRouteLids = 32;
constexpr size_t kData = 64;
constexpr size_t kPath = 128;

using Data = std::span<const uint8_t>;

Result<Data> data_of(const Packet& reply, Attribute attribute) {
  if (reply[kClass] != kDirectedRouteClass || reply[kMethod] != kGetResponse ||
      reply[kAttribute - 1] != 0 || reply[kAttribute] != static_cast<uint8_t>(attribute)) {
    return failure(Cause::malformed, "the reply is not to the question");
  }
  // The top bit only says that the packet is on its way back.
  const int status = (reply[kStatus - 1] & 0x7F) << 8 | reply[kStatus];
  if (status != 0) return failure(Cause::malformed, "the neighbour refuses: status {:#x}", status);
  return Data(reply).subspan(kData, kPath - kData);
}

}  // namespace

Packet ask_neighbor(Attribute attribute, uint8_t port) {
  Packet packet{1, kDirectedRouteClass, 1, kGet};
  packet[kHopCount] = 1;
  packet[kTransaction] = packet[kAttribute] = static_cast<uint8_t>(attribute);
  // The permissive LID at both ends: no part of the way is routed by LID.
  std::fill_n(packet.begin() + kRouteLids, 4, 0xFF);
  packet[kPath + 1] = port;
  return packet;
}

Result<NodeInfo> decode_node_info(const Packet& reply) {
  const Data data = TRY(data_of(reply, Attribute::node_info));
  NodeInfo node{.is_switch = data[2] == kSwitch, .guid = 0, .arrival_port = data[36]};
  for (const uint8_t byte : data.subspan(12, 8)) node.guid = node.guid << 8 | byte;
  return node;
}

Result<std::string> decode_node_description(const Packet& reply) {
  const Data data = TRY(data_of(reply, Attribute::node_description));
  return std::string(trim(std::string(data.begin(), std::ranges::find(data, 0))));
}

}  // namespace fabricscope::smp
