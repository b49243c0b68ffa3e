// The last that a switch has said of one port in its counter samples.
#pragma once

#include <memory>
#include <optional>

#include "fabricscope/batch.hpp"
#include "fabricscope/clock.hpp"
#include "formats/sflow/samples.hpp"

namespace fabricscope::sflow {

// A count of 32 bits, carried on in 64. At 400G one of packets wraps every few minutes, and
// Prometheus would take each wrap for a reset and lose what was counted around it.
class WideCount {
 public:
  void update(uint32_t reading);
  std::optional<uint64_t> value() const { return is_known_ ? std::optional(total_) : std::nullopt; }

 private:
  uint64_t total_ = 0;  // its low half is the last reading
  bool is_known_ = false;
};

class PortReadings {
 public:
  void update(const CounterSample& sample, Instant now);
  // A switch may go on sending samples after it has stopped polling, or a module has been pulled.
  void forget_before(Instant oldest);

  void add_counters(Batch& batch, std::string_view switch_name, std::string_view port) const;
  void add_optics(Batch& batch, std::string_view switch_name, std::string_view port) const;

 private:
  struct Way {
    void update(const PortCounters::Way& counters);

    WideCount unicast, multicast, broadcast, discards, errors;
  };
  struct Generic {
    Instant heard;
    PortCounters last;
    Way in, out;
  };
  struct Ethernet {
    Instant heard;
    WideCount fcs_errors, symbol_errors;
  };
  struct Pfc {
    Instant heard;
    WideCount sent, received, pause_microseconds, storms, storms_restored;
  };
  struct Module {
    Instant heard;
    Optics optics;
  };

  bool was_cleared(const PortCounters& counters) const;

  std::optional<Generic> generic_;
  std::optional<Ethernet> ethernet_;
  std::optional<Pfc> pfc_;
  std::unique_ptr<Module> module_;
};

}  // namespace fabricscope::sflow
