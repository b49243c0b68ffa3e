// All that one rail needs to ask or to answer.
#pragma once

#include "probe/datagrams.hpp"
#include "probe/rendezvous.hpp"

namespace fabricscope::probe {

struct Station {
  static Result<std::unique_ptr<Station>> open(const Rail& rail, const Settings& settings,
                                               size_t depth, uint16_t udp_port = 0);

  // Says where this station takes datagrams.
  Message introduction(Kind kind, uint64_t run) const;
  // From a welcome. Pings go out in the class that this station asks of its pongs.
  Route route_to(const Address& address, Message theirs) const;

  Rail rail;
  Rendezvous rendezvous;
  Datagrams datagrams;
  uint8_t traffic_class;
  uint8_t service_level;
};

// One that cannot be guessed.
uint64_t random_id();

// For a thread that reads the wire: it gives up every capability but that to lock memory.
Result<void> drop_privileges();

}  // namespace fabricscope::probe
