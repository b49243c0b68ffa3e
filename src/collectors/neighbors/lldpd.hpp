// lldpd's table. What goes over its socket is private and changes between versions, so the lldpcli
// that came with it does the asking.
#pragma once

#include <map>
#include <string>

#include "collectors/neighbors/neighbor.hpp"
#include "collectors/neighbors/ports.hpp"
#include "collectors/paced.hpp"

namespace fabricscope::neighbors {

class Lldpd {
 public:
  struct Answer {
    lldp::Advertisement own;
    std::map<std::string, std::vector<Neighbor>> by_netdev;
  };

  // Asks every neighbors.interval, and when a port's carrier has changed. Where lldpd has no socket
  // the error's code is ENOENT, and nothing is run.
  Result<void> refresh(const Machine& machine, const Context& context);

  // These two are for after a refresh that worked.
  const lldp::Advertisement& own() const { return answer_.own; }
  Hearing hearing(const Port& port, Instant now) const;

 private:
  struct Carrier {
    uint64_t changes;
    std::optional<Instant> changed_after;
  };

  bool any_carrier_changed(const Machine& machine, Instant now);

  Paced<Answer> paced_;
  Answer answer_;
  std::string socket_;                       // tells one run of lldpd from the next
  std::map<std::string, Carrier> carriers_;  // by netdev
  Instant last_pass_;
};

}  // namespace fabricscope::neighbors
