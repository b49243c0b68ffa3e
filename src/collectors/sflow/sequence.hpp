// Follows one agent's datagrams, and tells loss from disorder and from a restart.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "fabricscope/clock.hpp"
#include "formats/sflow/samples.hpp"

namespace fabricscope::sflow {

class Sequence {
 public:
  enum class Arrival { in_order, repeated, late, restart };

  Arrival follow(const Header& header, Instant now);

  // Gives up on the datagrams that are still missing, and says how many they are.
  uint64_t settle() { return std::exchange(missing_, 0); }

  Instant heard() const { return last_ ? last_->at : Instant(); }

 private:
  struct Last {
    uint32_t sequence;
    uint32_t uptime_ms;
    Instant at;
  };

  std::optional<Last> last_;
  uint64_t missing_ = 0;
};

}  // namespace fabricscope::sflow
