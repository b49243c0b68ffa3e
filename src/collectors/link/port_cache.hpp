// What is known of one port: when to ask it again, and which of its answers still hold.
// It makes no request itself.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "collectors/link/bit_errors.hpp"
#include "collectors/link/readings.hpp"
#include "collectors/link/topic.hpp"
#include "fabricscope/backoff.hpp"
#include "inventory/netdevs.hpp"

namespace fabricscope::link {

struct Pace {
  const Clock& clock;
  Duration interval;           // for counters
  Duration settings_interval;  // for all else
  Duration slow;               // a request that takes longer is backed off from
};

class PortCache {
 public:
  using Ask = std::function<Result<void>(Readings&)>;

  // Asks if `topic` is due: on every pass while it is the source of a counter, else once a
  // settings interval and when the carrier has changed.
  void refresh(Topic topic, const Netdev& netdev, const Pace& pace, const Ask& ask);

  void publish(const Netdev& netdev, const Pace& pace, Batch& batch);

 private:
  struct Answer {
    Readings readings;  // kept after a failure too, so that no other source takes over a counter
    std::optional<Instant> read_at;
    bool failed = false;
    bool predates_carrier = false;
    bool has_counters = false;  // of which it is the source
    Backoff backoff;
  };

  const Answer* source_of(const Metric& metric) const;
  static bool holds(const Answer& answer, const Reading& reading, const Pace& pace);
  const Reading* current(const Metric& metric, const Pace& pace) const;
  std::optional<double> current_value(const Metric& metric, const Pace& pace) const;

  void notice_carrier(const Readings& state);
  void publish_bit_error_rate(const Netdev& netdev, const Pace& pace, Batch& batch);
  void report_problems(const Netdev& netdev, Batch& batch) const;

  std::array<Answer, kTopics.size()> answers_;
  Readings incoming_;
  std::optional<std::array<double, 3>> carrier_;  // enabled, up, changes
  BitErrors bit_errors_;
};

}  // namespace fabricscope::link
