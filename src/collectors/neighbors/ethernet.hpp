// LLDP neighbours, from lldpd for the ports where it knows one, and else from the listener.
#pragma once

#include "collectors/neighbors/listener.hpp"
#include "collectors/neighbors/lldpd.hpp"

namespace fabricscope::neighbors {

class Ethernet {
 public:
  // Begins a pass. It fails if the settings demand lldpd, and that does not answer.
  Result<void> refresh(const Machine& machine, const Context& context, Batch& batch);

  Hearing hearing(const Port& port, Instant now) const;
  // What this machine advertises, as far as that is known.
  lldp::Advertisement own() const;

  Listener& listener() { return listener_; }
  const Listener& listener() const { return listener_; }

 private:
  Listener listener_;
  Lldpd lldpd_;
  bool lldpd_answers_ = false;
};

// A port that is up and has heard nothing: whether something on this side is likelier to be at
// fault than the switch.
Silence likely_cause(const Port& port, Silence heard);

}  // namespace fabricscope::neighbors
