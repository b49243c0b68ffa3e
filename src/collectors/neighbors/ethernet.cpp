#include "collectors/neighbors/ethernet.hpp"

#include <algorithm>

#include "collectors/neighbors/settings.hpp"

namespace fabricscope::neighbors {

// The listener runs beside lldpd too. It then covers the ports that lldpd is told to leave alone,
// and has a full table at once if lldpd stops.
Result<void> Ethernet::refresh(const Machine& machine, const Context& context, Batch& batch) {
  const std::string source = context.settings.get(kSource);
  const std::vector<Error> deaf =
      listener_.follow(source == "lldpd" ? Machine() : machine, context);

  lldpd_answers_ = false;
  if (source != "listener" && !std::ranges::all_of(machine.ports, &Port::is_infiniband)) {
    const Result<void> asked = lldpd_.refresh(machine, context);
    if (asked) {
      lldpd_answers_ = true;
      return {};
    }
    if (source == "lldpd") return asked.within("lldpd");
    if (asked.error().code != ENOENT) {
      batch.report(deaf.empty() ? failure(Cause::unsupported,
                                          "lldpd cannot be asked, so the listener stands in: {}",
                                          asked.error().message)
                                : asked.error().within("lldpd"));
    }
  }
  for (const Error& problem : deaf) batch.report(problem);
  return {};
}

Hearing Ethernet::hearing(const Port& port, Instant now) const {
  if (port.link == Link::disabled) return {.silence = Silence::disabled};
  if (port.link == Link::no_carrier) return {.silence = Silence::no_carrier};

  Hearing hearing = lldpd_answers_ ? lldpd_.hearing(port, now) : Hearing();
  const Table* table = listener_.table(port);
  if (hearing.neighbors.empty() && table != nullptr) hearing = table->hearing(now);
  hearing.silence = likely_cause(port, hearing.silence);
  return hearing;
}

lldp::Advertisement Ethernet::own() const {
  return lldpd_answers_ ? lldpd_.own() : listener_.own().value_or(lldp::Advertisement());
}

Silence likely_cause(const Port& port, Silence heard) {
  if (heard != Silence::not_sent) return heard;
  if (port.is_virtual) return Silence::virtual_function;
  return port.driver == "i40e" || port.driver == "ice" ? Silence::firmware_agent : heard;
}

}  // namespace fabricscope::neighbors
