// The other end of a cable, whichever protocol told of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fabricscope/clock.hpp"
#include "formats/lldp.hpp"

namespace fabricscope::neighbors {

// Switches send LLDP every 30 s unless told otherwise, and one frame may be lost.
inline constexpr Duration kPatience = 65s;

// An InfiniBand node fills in the same fields as an LLDP frame.
struct Neighbor {
  lldp::Advertisement said;
  std::optional<Instant> since;  // it has said the same
  std::string_view source;       // listener, lldpd or infiniband
};

// Why a port hears nothing. samples.cpp has the label and the advice for each.
enum class Silence {
  disabled,
  no_carrier,
  in_namespace,
  not_listening,
  waiting,
  stopped,
  malformed,
  virtual_function,
  firmware_agent,
  not_sent,
  queries_off,
  no_reply,
};

// What one port knows.
struct Hearing {
  std::vector<Neighbor> neighbors;
  Silence silence = Silence::not_listening;  // if there is none
  bool has_more = false;                     // than there is room for
};

}  // namespace fabricscope::neighbors
