// The decoders of netlink's attributes, which need no socket.
#pragma once

#include "collectors/link/replies.hpp"
#include "properties.hpp"
#include "sys/drop_monitor.hpp"

namespace fabricscope::fuzz {

using sys::netlink::Attributes;

inline void check_nests(Bytes bytes, int depth) {
  for (const auto [type, payload] : Attributes(bytes)) {
    demand(lies_in(payload, bytes) && payload.size() < bytes.size(), "an attribute is in its nest");
    if (depth > 0) check_nests(payload, depth - 1);
  }
}

// The attributes of one message.
inline bool check_attributes(std::string_view input) {
  const Attributes reply(bytes_of(input));
  check_nests(bytes_of(input), 4);
  const link::ModeSpeeds speeds = link::decode_mode_names(reply);
  demand(speeds.size() <= 1024, "link modes are bounded");
  link::Readings readings;
  link::decode_state({0, reply}, readings);
  link::decode_modes(reply, speeds, readings);
  for (const auto decode : {link::decode_down_reason, link::decode_fec, link::decode_pause,
                            link::decode_standard_statistics, link::decode_dcb}) {
    decode(reply, readings);
  }
  for (const link::Reading& reading : readings) {
    demand(reading.value.real() >= 0, "no reading is negative");
    demand(is_one_clean_line(reading.labels[0] + reading.labels[1]), "labels are our own words");
  }
  const auto alert = sys::DropAlert::decode(reply);
  for (const Bytes part :
       {alert ? alert->start : Bytes(), bytes_of(alert ? alert->function : "")}) {
    demand(lies_in(part, bytes_of(input)), "an alert points into its message");
  }
  return true;
}

}  // namespace fabricscope::fuzz
