// One port: its state, its rate and its counters.
#pragma once

#include <optional>
#include <string>

#include "collectors/rdma/addressing.hpp"
#include "collectors/rdma/counter_set.hpp"
#include "inventory/ports.hpp"

namespace fabricscope::rdma {

// A file beside the counters, such as `state`, with its last value or the reason for none.
template <class T>
struct Attribute {
  std::optional<T> value;
  Backoff backoff;
};

struct Rate {
  double bytes_per_second;
  std::optional<uint64_t> lanes;
};

// "4: ACTIVE"
Result<uint64_t> parse_state(std::string_view text);
// "400 Gb/sec (4X NDR)", "2.5 Gb/sec (1X)"
Result<Rate> parse_rate(std::string_view text);

class PortReader {
 public:
  explicit PortReader(const std::string& number) : port_{number}, counters_(number) {}

  const std::string& number() const { return port_.number; }
  CounterSet& counters() { return counters_; }

  void survey(const sys::Directory& device, Port port, Reading& reading);
  void read_state(const sys::Directory& device, Reading& reading);
  // Reads anew after a survey, and when the state has changed.
  void read_addressing(const sys::Directory& device);
  void emit(const std::string& device, const Choice& choice, Batch& batch) const;

 private:
  template <class T>
  void read(Attribute<T>& attribute, const sys::Directory& device, std::string_view file,
            Result<T> (*parse)(std::string_view), Reading& reading);

  Port port_;
  Attribute<std::string> link_layer_;
  Attribute<uint64_t> state_;
  Attribute<uint64_t> physical_state_;
  Attribute<Rate> rate_;
  std::optional<Addressing> addressing_;
  CounterSet counters_;
};

}  // namespace fabricscope::rdma
