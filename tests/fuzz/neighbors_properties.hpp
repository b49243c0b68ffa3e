// What the far end of a cable says of itself: in a frame, through lldpd, or on InfiniBand.
#pragma once

#include "formats/lldpcli.hpp"
#include "formats/smp.hpp"
#include "properties.hpp"

namespace fabricscope::fuzz {

inline bool check_lldp_frame(std::string_view frame) {
  const Result<lldp::Advertisement> said = lldp::decode(bytes_of(frame));
  if (!is_taken(said)) return false;
  for (const std::string& text : {said->chassis.text, said->port.text, said->system_name,
                                  said->system_description, said->port_name()}) {
    demand(text.find('\0') == text.npos, "text has no NUL");
    demand(text.size() <= 3 * 511, "no text is longer than a TLV in hexadecimal");
  }
  // An adapter pads a short frame with zeros.
  demand(lldp::decode(bytes_of(std::string(frame) + std::string(8, '\0'))).optional() == *said,
         "padding changes nothing");
  return true;
}

inline bool check_lldpcli(std::string_view output) {
  const auto chassis = lldpcli::decode_chassis(output);
  const auto entries = lldpcli::decode_neighbors(output);
  for (const auto& [netdev, said, age] : entries.value_or({})) {
    demand(is_utf8(netdev) && is_utf8(said.system_name) && is_utf8(said.port_name()),
           "names are UTF-8");
    demand(!age || age->count() >= 0, "nothing is heard from the future");
    demand(!said.named_vlans.contains(0) && said.max_frame_bytes != 0, "0 is not advertised");
  }
  return is_taken(entries) || is_taken(chassis);
}

inline bool check_smp_reply(std::string_view bytes) {
  smp::Packet reply{};
  std::ranges::copy(bytes_of(bytes.substr(0, reply.size())), reply.begin());
  const auto node = smp::decode_node_info(reply);
  const auto description = smp::decode_node_description(reply);
  demand(!node || !description, "a reply is to one question");
  demand(!description || (description->size() <= 64 && bytes.find(*description) != bytes.npos),
         "a description is within the reply's 64 bytes of data");
  return is_taken(node) || is_taken(description);
}

}  // namespace fabricscope::fuzz
