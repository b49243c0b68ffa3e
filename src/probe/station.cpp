#include "probe/station.hpp"

#include <sys/random.h>

#include <system_error>

#include "sys/capabilities.hpp"

namespace fabricscope::probe {

Result<std::unique_ptr<Station>> Station::open(const Rail& rail, const Settings& settings,
                                               size_t depth, uint16_t udp_port) {
  if (rail.problem) return *rail.problem;
  Rendezvous rendezvous = TRY(Rendezvous::open(rail, udp_port));
  Datagrams datagrams = TRY(Datagrams::open(rail, settings.get(kPaths), depth));
  return std::make_unique<Station>(Station{rail, std::move(rendezvous), std::move(datagrams),
                                           static_cast<uint8_t>(settings.get(kTrafficClass)),
                                           static_cast<uint8_t>(settings.get(kServiceLevel))});
}

Message Station::introduction(Kind kind, uint64_t run) const {
  return {.kind = kind,
          .run = run,
          .queue_pair = datagrams.queue_pair(),
          .gid = rail.gid,
          .lid = rail.lid,
          .mtu = rail.mtu,
          .traffic_class = traffic_class,
          .service_level = service_level};
}

Route Station::route_to(const Address& address, Message theirs) const {
  theirs.traffic_class = traffic_class;
  theirs.service_level = service_level;
  return {address, theirs};
}

uint64_t random_id() {
  uint64_t id = 0;
  if (getrandom(&id, sizeof id, 0) < 0) throw std::system_error(errno, std::generic_category());
  return id;
}

Result<void> drop_privileges() {
  return sys::drop_thread_capabilities(sys::capabilities(CAP_IPC_LOCK));
}

}  // namespace fabricscope::probe
